from lsi_audit.cli import main

main(prog_name="lsi-audit")
