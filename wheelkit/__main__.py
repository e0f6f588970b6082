from wheelkit.cli.main import main

main()
