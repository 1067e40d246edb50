#include <cmath>
#include <exception>

#include "asr/output/fields.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "ops/device_check.h"
#include "ops/gpus.h"

namespace myna::cli {
namespace {

std::string name_of(const FoundGpu& gpu) {
  return fmt::format("{}:{}", myna::name_of(gpu.device.kind), gpu.device.index);
}

// A back end that finds nothing says why.
std::vector<FoundGpu> all_gpus() {
  std::vector<FoundGpu> all;
  for (const Device::Kind kind : {Device::Kind::cuda, Device::Kind::vulkan}) {
    try {
      const std::vector<FoundGpu> found = find_gpus(kind);
      require(!found.empty(), "no GPU or no driver for it was found");
      all.insert(all.end(), found.begin(), found.end());
    } catch (const std::runtime_error& error) {
      print_note(fmt::format("No {} device: {}\n", myna::name_of(kind), one_line(error.what())));
    }
  }
  return all;
}

std::string_view standing_text(const FoundGpu& gpu) {
  if (gpu.device.kind != Device::Kind::vulkan) return "";
  if (gpu.facts.is_software) return "software, which auto never takes";
  const GpuStanding standing = standing_of(gpu.facts);
  if (standing == GpuStanding::proven) return "proven, so auto may take it";
  return standing == GpuStanding::outdated ? "needs a new --check before auto takes it"
                                           : "needs --check before auto takes it";
}

std::string description_of(const FoundGpu& gpu) {
  const GpuFacts& facts = gpu.facts;
  std::string text = fmt::format("{:<9} {}, {}{}\n", name_of(gpu), one_line(facts.name), readable_size(facts.memory),
                                 facts.is_integrated ? " shared with the CPU" : "");
  for (const std::string_view line :
       std::initializer_list<std::string_view>{facts.driver, facts.features, standing_text(gpu)}) {
    if (!line.empty()) text += fmt::format("{:<9} {}\n", "", one_line(line));
  }
  return text;
}

int list_devices() {
  print_result(fmt::format("{:<9} {}\n", "cpu", make_ops({}, 0)->name()));
  for (const FoundGpu& gpu : all_gpus()) print_result(description_of(gpu));
  return kSuccess;
}

bool is_right(Ops& ops) {
  bool all_pass = true;
  print_result(fmt::format("  {:<28} {:>9} {:>9}\n", "Ops", "Error", "Allowed"));
  for (const OpError& found : measure_errors(ops)) {
    print_result(fmt::format("  {:<28} {:9.1e} {:9.1e}  {}\n", found.ops, found.error, found.tolerance,
                             found.passes() ? "ok" : "WRONG"));
    all_pass &= found.passes();
  }
  return all_pass;
}

// The geometric mean of how many times faster than the CPU it is. Each runs in its default precision.
double speed_up_of(Ops& ops, const Device& device) {
  const std::vector<WorkTime> own = measure_times(ops, default_precision(device), CacheType::f16);
  const std::vector<WorkTime> of_cpu = measure_times(*make_ops({}, 0), default_precision({}), kLeanCacheType);
  double product = 1;
  print_result(fmt::format("  {:<28} {:>9} {:>9}\n", "Work, in ms", "Device", "CPU"));
  for (std::size_t i = 0; i < own.size(); ++i) {
    print_result(
        fmt::format("  {:<28} {:9.2f} {:9.2f}\n", own[i].work, 1000 * own[i].seconds, 1000 * of_cpu[i].seconds));
    product *= of_cpu[i].seconds / own[i].seconds;
  }
  return std::pow(product, 1.0 / static_cast<double>(own.size()));
}

// An earlier proof is withdrawn first, so that none outlasts a check that fails or crashes.
void check_gpu(const FoundGpu& gpu) {
  const bool needs_proof = gpu.device.kind == Device::Kind::vulkan;
  print_result(fmt::format("{}\n", one_line(gpu.device.description)));
  if (needs_proof) record_standing(gpu.facts, false);
  const std::unique_ptr<Ops> ops = make_ops(choose_device(name_of(gpu)), 0);
  require(is_right(*ops), "it gives wrong results, so do not use it");
  const double speed_up = speed_up_of(*ops, gpu.device);
  const bool is_proven = speed_up > 1 && !gpu.facts.is_software;
  if (needs_proof && is_proven) record_standing(gpu.facts, true);
  const std::string_view outcome = is_proven ? " --device auto may now take it." : " --device auto will not take it.";
  print_result(
      fmt::format("It is right, and has {:.2f} times the CPU's speed.{}\n", speed_up, needs_proof ? outcome : ""));
}

int check_devices(const std::vector<std::string>& names) {
  std::vector<FoundGpu> gpus;
  for (const std::string& name : names) {
    require_usage(parse_gpu_name(name).has_value(), "the device is '{}', expected cuda[:N] or vulkan[:N]", name);
    const Device device = choose_device(name);
    gpus.push_back(find_gpus(device.kind).at(device.index));
  }
  if (names.empty()) {
    gpus = all_gpus();
    std::erase_if(gpus, [](const FoundGpu& gpu) { return gpu.facts.is_software; });
    require(!gpus.empty(), "there is no GPU to check");
  }

  int status = kSuccess;
  for (const FoundGpu& gpu : gpus) {
    try {
      check_gpu(gpu);
    } catch (const std::runtime_error& error) {
      print_error(fmt::format("{}: {}", name_of(gpu), error.what()));
      status = kFailure;
    }
  }
  return status;
}

}  // namespace

Command devices_command() {
  struct Request {
    bool checks = false;
    std::vector<std::string> names;
  };
  const auto request = std::make_shared<Request>();
  const auto run = [request] {
    require_usage(request->checks || request->names.empty(), "a DEVICE is only named with --check");
    return request->checks ? check_devices(request->names) : list_devices();
  };
  return {.name = "devices",
          .summary = "List the CPU and the GPUs, or check that a GPU is right and fast",
          .examples = "Examples:\n  myna devices\n  myna devices --check\n  myna devices --check vulkan:1",
          .operands = Operands{.name = "DEVICE",
                               .help = "A GPU to check; the default is all that are not software",
                               .many = true,
                               .set = append_to(request->names)},
          .groups = {{"Options",
                      {{"--check", "",
                        "Compare every op with its definition, and time it beside the CPU; auto takes only a Vulkan "
                        "GPU that passed and was faster",
                        turn_on(request->checks)}}}},
          .run = run};
}

}  // namespace myna::cli
