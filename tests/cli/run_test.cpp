// `stridepack run`. tests/mpi/processes.sh has it start MPI programs.
#include <csignal>

#include "command.hpp"

namespace stridepack::support {
namespace {

/// A copy of the command in a tree of its own, where the C library stands in for the preload one.
class RunCommand : public Command {
 protected:
  RunCommand() {
    output(R"sh(mkdir -p tree/cli tree/preload; cp "$(command -v stridepack)" tree/cli
                ln -s "$(ldd /bin/sh | grep -o '/.*/libc\.so[.0-9]*')" )sh" +
           library);
  }

  const std::string library = "tree/preload/libstridepack-preload.so";
  const std::string start = "tree/cli/stridepack run ";
};

TEST_F(RunCommand, PassesArgumentsUntouched) {
  EXPECT_EQ(output(start + "printf '[%s]' --help '' -- 'a b' --version pack -x=1 '[a,b]'"),
            "[--help][][--][a b][--version][pack][-x=1][[a,b]]");
  EXPECT_EQ(output("ln -s /bin/echo ./-dash; PATH=.:$PATH " + start + "-- -dash --"), "--\n");
}

TEST_F(RunCommand, AppendsTheLibraryWhereverTheCommandIsCalledFrom) {
  const std::string absolute = output("echo $(pwd -P)/" + library);
  EXPECT_EQ(output("ln -s tree/cli/stridepack link; LD_PRELOAD= ./link run printenv LD_PRELOAD"),
            absolute);
  EXPECT_EQ(output("ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD=libm.so.6 " + start +
                   "printenv LD_PRELOAD"),
            "libm.so.6:" + absolute);
}

TEST_F(RunCommand, LeavesTheProcessAsItCame) {
  EXPECT_EQ(run("exec " + start + "sh -c 'exit 42'").status, 42);
  EXPECT_EQ(run("exec " + start + "sh -c 'kill -TERM $$'").status, -SIGTERM);
  EXPECT_EQ(output("exec " + start + "sh -c \"test $$ = \\$\\$ && echo same\""), "same\n");
  const std::string signals = "grep -E '^Sig(Ign|Blk)' /proc/self/status";
  EXPECT_EQ(output("trap '' HUP; " + start + signals), output("trap '' HUP; " + signals));
  EXPECT_EQ(output(start + "ls /proc/self/fd <&-"), output("ls /proc/self/fd <&-"));
}

TEST_F(RunCommand, SaysWhyAProgramCannotStart) {
  expect_refused(start, "PROGRAM is required", 2);
  expect_refused(start + "--", "PROGRAM is required", 2);
  expect_refused(start + "--fast true", "--fast", 2);
  expect_refused(start + "./solver", "can't run ./solver: No such file", 127);
  expect_refused(start + "./memory", "can't run ./memory: Permission denied", 126);
  for (const std::string folder : {"'a b'", "a:b", "'$LIB'"}) {
    output("mv tree " + folder);
    expect_refused(folder + "/cli/stridepack run true", "LD_PRELOAD can't hold");
    output("mv " + folder + " tree");
  }
  expect_refused(start + "pairs", "write ./pairs", 127);
  EXPECT_FALSE(contains(run(start + "solver").err, "./solver"));
}

TEST_F(RunCommand, WithoutALibraryTakesThatOfAnotherCommandInPath) {
  output("mkdir -p venv/bin links; cp tree/cli/* venv/bin; ln -s ../tree/cli/stridepack links");
  EXPECT_EQ(output("PATH=$PWD/venv/bin:$PWD/links:$PATH; stridepack run printenv LD_PRELOAD"),
            output("echo $(pwd -P)/" + library));
  expect_refused("PATH=$PWD/venv/bin:links; stridepack run true", "without the preload library");
}

}  // namespace
}  // namespace stridepack::support
