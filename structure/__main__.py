from structure.cli import main

main()
