"""`--attempts`: several independent attempts at one goal, of which running code picks one."""
