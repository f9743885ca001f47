from upgrade_check.cli import main

main()
