from wheelkit.action.main import main

raise SystemExit(main())
