from patchwall.cli.main import main

main()
