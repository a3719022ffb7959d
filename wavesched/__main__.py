from wavesched.cli.main import main

main()
