import sys

from bind.cli.main import main

sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]  # a console may lack a name's letters
sys.exit(main())
