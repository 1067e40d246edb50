#include "cores/report.h"

#include <fmt/format.h>

#include <map>

namespace myna::bench {
namespace {

struct Sum : Step {
  void add(const Step& step) {
    ++count;
    tasks += step.tasks;
    serial += step.serial;
    background += step.background;
    work += step.work;
    bytes += step.bytes;
    length += step.length;
    floor += step.floor;
  }

  double seconds() const { return serial + length; }

  int count = 0;
};

using Sums = std::map<std::string, Sum>;

template <class Cost>
std::vector<std::pair<std::string, Sum>> worst(const Sums& sums, int rows, const Cost& cost) {
  std::vector<std::pair<std::string, Sum>> sorted(sums.begin(), sums.end());
  std::ranges::sort(sorted, std::greater(), [&](const auto& entry) { return cost(entry.second); });
  sorted.resize(std::min<std::size_t>(rows, sorted.size()));
  return sorted;
}

std::string describe(std::string_view part, const Sum& sum) {
  return fmt::format(
      "{}: {:.4f} s simulated, of which {:.4f} s serial, {:.4f} s the loops' floor and {:.4f} s lost in {} loops. "
      "Its tasks take {:.4f} s and other threads {:.4f} s. It streams {:.1f} GB/s.\n",
      part, sum.seconds(), sum.serial, sum.floor, sum.length - sum.floor, sum.count, sum.work, sum.background,
      sum.bytes / sum.seconds() / 1e9);
}

}  // namespace

std::string report(const Timeline& timeline, std::span<const std::string> names, int rows) {
  const std::vector<Step>& steps = timeline.steps();
  std::size_t loaded = steps.size();
  while (loaded > 0 && names[steps[loaded - 1].place].find("pack_matrix") == std::string::npos) --loaded;

  Sum loading;
  Sum running;
  Sums stretches;
  Sums loops;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const Step& step = steps[i];
    // The process's exit frees what was loaded, and is counted with that.
    const bool is_loading = i < loaded || i + 1 == steps.size();
    (is_loading ? loading : running).add(step);
    if (is_loading) continue;
    const std::string& name = names[step.place];
    stretches[fmt::format("after  {}\n{:18}before {}", i > 0 ? names[steps[i - 1].place] : "the start", "", name)].add(
        step);
    loops[name].add(step);
  }

  const Machine& machine = timeline.machine();
  std::string text = fmt::format("Simulated on {} cores, with {:g} GB/s from memory and a barrier of {:.2f} us.\n",
                                 machine.cores, machine.bandwidth / 1e9, machine.costs.barrier * 1e6);
  text += describe("Loading and exit", loading) + describe("Running", running);
  if (rows == 0) return text;

  text += "\nSerial stretches:\n      ms   times  between these loops\n";
  for (const auto& [name, sum] : worst(stretches, rows, [](const Sum& one) { return one.serial; }))
    text += fmt::format("{:8.2f} {:7}  {}\n", sum.serial * 1e3, sum.count, name);
  text += "\nLoops, by the time that they lose against their floor:\n ms lost       ms   times  tasks  loop\n";
  for (const auto& [name, sum] : worst(loops, rows, [](const Sum& one) { return one.length - one.floor; })) {
    text += fmt::format("{:8.2f} {:8.2f} {:7} {:6}  {}\n", (sum.length - sum.floor) * 1e3, sum.length * 1e3, sum.count,
                        sum.tasks / sum.count, name);
  }
  return text;
}

}  // namespace myna::bench
