from wheelkit.cli.main import main

raise SystemExit(main())
