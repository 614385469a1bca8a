import sys

from opclaims.cli import main

sys.exit(main())
