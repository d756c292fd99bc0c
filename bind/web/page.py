"""The classes whose endpoints the page's script calls."""

from bind.web.downloads import Downloads
from bind.web.find import Find
from bind.web.outlines import Outlines
from bind.web.previews import Previews
from bind.web.teach import Teach

ENDPOINTS = Find, Previews, Outlines, Teach, Downloads
