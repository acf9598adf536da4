from arena.cli.main import program

program()
