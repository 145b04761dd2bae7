from eyeball.cli import main

main(prog_name="eyeball")
