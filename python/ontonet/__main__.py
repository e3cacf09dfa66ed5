from ontonet.cli import main

main(prog_name="ontonet")
