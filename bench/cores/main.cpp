// The program `myna`, run on a simulated machine with many cores. docs/many-cores.md describes the method.
#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "core/threads/simulated_machine.h"
#include "cores/calibration.h"
#include "cores/recorder.h"
#include "cores/report.h"

// The linker sends the call of `main` to the first of these, and the second is myna's own.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" int __wrap_main(int argc, char** argv);
extern "C" int __real_main(int argc, char** argv);
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace myna::bench {
namespace {

void print_measurements() {
  const PoolCosts costs = measure_pool_costs();
  fmt::print("--barrier {:.2f} --wake-call {:.1f} --wake-delay {:.1f} --bandwidth {:.1f}\n", costs.barrier * 1e6,
             costs.wake_call * 1e6, costs.wake_delay * 1e6, measure_bandwidth() / 1e9);
}

int simulate(const Machine& machine, int rows, std::vector<std::string> words) {
  static Timeline timeline(machine);
  static Recorder recorder(timeline);
  simulated_machine = {machine.cores, [](const Loop& loop) { recorder.run(loop); }};
  std::vector<char*> arguments;
  words.insert(words.begin(), "myna");
  for (std::string& word : words) arguments.push_back(word.data());  // NOLINT(performance-inefficient-vector-operation)
  const int status = __real_main(static_cast<int>(words.size()), arguments.data());
  fmt::print(stderr, "{}", report(timeline, recorder.finish(), rows));
  return status;
}

int run(int argc, char** argv) {
  CLI::App app("Runs a command of myna on one core, and computes how long it would take on many.");
  app.footer("Example: myna_simulated $(myna_simulated --measure) --cores 16 --bandwidth 80 -- transcribe talk.wav");
  Machine machine;
  int rows = 12;
  bool measures = false;
  std::vector<std::string> words;
  const auto add_amount = [&](const char* name, double& amount, double unit, const char* help) {
    app.add_option_function<double>(
           name, [&amount, unit](double value) { amount = value * unit; }, help)
        ->check(CLI::PositiveNumber)
        ->take_last();
  };
  app.add_flag("--measure", measures, "Print this machine's values of the next four options");
  add_amount("--barrier", machine.costs.barrier, 1e-6, "Microseconds that a loop on two threads adds to its tasks");
  add_amount("--wake-call", machine.costs.wake_call, 1e-6, "Microseconds that the caller spends waking a worker");
  add_amount("--wake-delay", machine.costs.wake_delay, 1e-6, "Microseconds until a woken worker runs");
  add_amount("--bandwidth", machine.bandwidth, 1e9, "GB/s from memory, for all cores together [80]");
  app.add_option("--cores", machine.cores, "[16]")->check(CLI::Range(1, ThreadPool::kMaxThreads));
  app.add_option("--rows", rows, "How many serial stretches and loops to list [12]")->check(CLI::NonNegativeNumber);
  app.add_option("command", words, "The arguments of myna, after --");
  CLI11_PARSE(app, argc, argv);

  if (measures) {
    print_measurements();
    return 0;
  }
  if (machine.costs.barrier == 0) machine.costs = measure_pool_costs();
  return simulate(machine, rows, std::move(words));
}

}  // namespace
}  // namespace myna::bench

int __wrap_main(int argc, char** argv) {
  try {
    return myna::bench::run(argc, argv);
  } catch (const std::exception& error) {
    fmt::print(stderr, "myna_simulated: {}\n", error.what());
    return 1;
  }
}
