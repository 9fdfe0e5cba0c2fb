from dsh_git.cli.main import main

main()
