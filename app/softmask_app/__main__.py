"""`python -m softmask_app` is the `softmask` command, for launchers such as `torchrun -m`."""

from softmask_app.cli import main

raise SystemExit(main())
