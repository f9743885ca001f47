from upgrade_check.own_analyser import own_analyser

with own_analyser():
    from upgrade_check.cli import main

    main()
