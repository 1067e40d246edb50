// Measures the targets of docs/gpu.md, on the models that random_models.py writes.

#include <fmt/format.h>
#include <getopt.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>

#include "core/error.h"
#include "core/shared_library.h"
#include "gpu/kernel_profile.h"
#include "gpu/rows.h"
#include "ops/vulkan/profiling.h"

namespace myna::bench {
namespace {

constexpr std::string_view kUsage =
    "usage: gpu_targets [--device cuda] [--program myna] [--minutes 60] [--rounds 5] [--profile] MODELS SAMPLES "
    "[ROW...]";

struct Request {
  Settings settings;
  bool wants_profile = false;
  std::vector<Row> rows;
};

// A name selects the row of that name, and those whose names go on after a hyphen: "8b" or "8b-prompt".
std::vector<Row> select_rows(const std::vector<std::string_view>& names) {
  std::vector<Row> rows;
  for (const auto group : {start_rows, transcription_rows, language_rows, speech_rows})
    std::ranges::move(group(), std::back_inserter(rows));
  if (names.empty()) return rows;
  for (const auto group : {family_rows, op_rows}) std::ranges::move(group(), std::back_inserter(rows));

  const auto selects = [](std::string_view name, const Row& row) {
    return row.name == name || row.name.starts_with(std::string(name) + '-');
  };
  std::string known;
  for (const Row& row : rows) known += fmt::format(" {}", row.name);
  for (const std::string_view name : names) {
    require(std::ranges::any_of(rows, [&](const Row& row) { return selects(name, row); }),
            "no row is named '{}'. The rows are:{}", name, known);
  }
  std::erase_if(rows, [&](const Row& row) {
    return std::ranges::none_of(names, [&](std::string_view name) { return selects(name, row); });
  });
  return rows;
}

Request parse_request(int count, char** arguments) {
  constexpr std::array<option, 6> kOptions{{{"device", required_argument, nullptr, 'd'},
                                            {"program", required_argument, nullptr, 'e'},
                                            {"minutes", required_argument, nullptr, 'm'},
                                            {"rounds", required_argument, nullptr, 'r'},
                                            {"profile", no_argument, nullptr, 'p'},
                                            {}}};
  Request request;
  Settings& settings = request.settings;
  for (int letter = 0; (letter = getopt_long(count, arguments, "", kOptions.data(), nullptr)) != -1;) {
    require(letter != '?', "{}", kUsage);
    if (letter == 'd') settings.device = optarg;
    if (letter == 'e') settings.program = optarg;
    if (letter == 'm') settings.minutes = std::stod(optarg);
    if (letter == 'r') settings.rounds = std::stoi(optarg);
    if (letter == 'p') request.wants_profile = true;
  }
  require(count - optind >= 2, "{}", kUsage);
  require(settings.minutes > 0 && settings.rounds > 0, "expected the minutes and the rounds to be positive");
  settings.models = arguments[optind];
  settings.samples = arguments[optind + 1];
  request.rows = select_rows({arguments + optind + 2, arguments + count});
  return request;
}

struct Round {
  double seconds = 0;
  double amount = 0;

  double seconds_each() const { return seconds / amount; }
};

Round time_round(const Workload& work) {
  const auto start = std::chrono::steady_clock::now();
  const double amount = work();
  return {std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(), amount};
}

// An untimed round comes first, in which memory is taken and graphs are built.
Round median_round(const Workload& work, int count) {
  work();
  std::vector<Round> rounds(count);
  for (Round& round : rounds) round = time_round(work);
  std::ranges::sort(rounds, {}, &Round::seconds_each);
  return rounds[rounds.size() / 2];
}

struct Figure {
  double value = 0;
  std::string text;
  bool is_rate = false;  // More is better.
};

Figure figure_of(const Round& round, Unit unit) {
  const double each = round.seconds_each();
  if (unit == Unit::microseconds_each) return {1e6 * each, fmt::format("{:.1f} us", 1e6 * each)};
  if (unit == Unit::milliseconds_each) return {1000 * each, fmt::format("{:.2f} ms", 1000 * each)};
  if (unit == Unit::seconds_each) return {each, fmt::format("{:.2f} s", each)};
  if (unit == Unit::tokens_per_second) return {1 / each, fmt::format("{:.0f} tokens/s", 1 / each), true};
  return {1 / each, fmt::format("{:.1f} times real time", 1 / each), true};
}

void print_row(const Row& row, const Figure& found) {
  std::string verdict = "|";
  if (const auto target = row.target) {
    const bool met = found.is_rate ? found.value >= *target : found.value <= *target;
    verdict = fmt::format("{} | {}", *target, met ? "met" : "missed");
  }
  fmt::print("| `{}` | {} | {} | {} |\n", row.name, row.work, found.text, verdict);
}

// A failure loses only its own row.
bool attempt(const Row& row, const std::function<void()>& action) {
  bool succeeded = true;
  try {
    action();
  } catch (const Error& error) {
    fmt::print("| `{}` | Failed: {} | | | |\n", row.name, error.what());
    succeeded = false;
  }
  std::fflush(stdout);
  return succeeded;
}

struct TimedRow {
  const Row* row = nullptr;
  Workload work;
  Round round;
};

std::string profile_on(std::string_view device, const Workload& work) {
#ifdef MYNA_CUPTI_LIBRARY
  if (device.starts_with("cuda")) return profile_kernels(work);
#endif
  require(device.starts_with("vulkan"), "a profile needs Vulkan, or CUDA and a build that found CUPTI's headers");
  std::string table;
  SharedLibrary::module("vulkan").function<decltype(myna_vulkan_profile)>("myna_vulkan_profile")(work, table);
  return table;
}

void print_profile(const TimedRow& timed, std::string_view device) {
  const std::string kernels = profile_on(device, timed.work);
  fmt::print("\n## {}: {}\n\n```text\nwall {:.2f} ms, {}```\n", timed.row->name,
             figure_of(timed.round, timed.row->unit).text, 1000 * timed.round.seconds, kernels);
}

// The profiles come after all the times, which they would disturb, so their models all stay loaded until then.
bool measure(const Request& request) {
  Bench bench(request.settings);
  std::vector<TimedRow> to_profile;
  bool complete = true;
  fmt::print("| Row | Work | Found | Target | |\n|---|---|---|---|---|\n");
  for (const Row& row : request.rows) {
    complete &= attempt(row, [&] {
      Workload work = row.prepare(bench);
      const Round round = row.is_cold ? time_round(work) : median_round(work, request.settings.rounds);
      print_row(row, figure_of(round, row.unit));
      if (request.wants_profile && !row.is_cold) to_profile.push_back({&row, std::move(work), round});
    });
  }
  fmt::print("\nMeasured on {}, in {} rounds, with the hour computed from {} minutes.\n", bench.ops().name(),
             request.settings.rounds, request.settings.minutes);
  for (const TimedRow& timed : to_profile)
    complete &= attempt(*timed.row, [&] { print_profile(timed, request.settings.device); });
  return complete;
}

}  // namespace
}  // namespace myna::bench

int main(int count, char** arguments) try {
  return myna::bench::measure(myna::bench::parse_request(count, arguments)) ? 0 : 1;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  std::fputc('\n', stderr);
  return 1;
}
