import sys

from bind.cli import main

sys.exit(main())
