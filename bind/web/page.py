"""The classes whose endpoints the page's script calls."""

from bind.web.downloads import Downloads
from bind.web.find import Find
from bind.web.teach import Teach

ENDPOINTS = Find, Teach, Downloads
