/* The subcommands. argv[0] is the subcommand's name, and the return value is the exit status. */
#pragma once

int run_main(int argc, char **argv);
int bench_main(int argc, char **argv);
int report_main(int argc, char **argv);
