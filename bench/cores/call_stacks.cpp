#include "cores/call_stacks.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdio>
#include <filesystem>
#include <memory>
#include <regex>

#include "core/error.h"

namespace myna::bench {
namespace {

constexpr int kFrames = 14;
constexpr std::size_t kNamedFrames = 5;

// Leaves out namespaces, return types, and the arguments of functions and templates.
std::string shortened(std::string symbol) {
  static const std::regex kNoise(R"(\(anonymous namespace\)::|myna::|cpu::|::operator\(\)| const| \[clone.*|\n)");
  symbol = std::regex_replace(symbol, kNoise, "");
  std::string name;
  for (int depth = 0; const char letter : symbol) {
    if (letter == '<' || letter == '(' || letter == '{') ++depth;
    if (depth == 0) name += letter;
    if (letter == '>' || letter == ')' || letter == '}') --depth;
  }
  name.erase(name.find_last_not_of(": ") + 1);
  return name.substr(name.rfind(' ') + 1);
}

std::map<void*, std::string> function_names(const std::map<std::vector<void*>, int>& stacks) {
  std::map<void*, std::string> names;
  for (const auto& [stack, number] : stacks) {
    for (void* address : stack) names[address];
  }
  Dl_info program{};
  dladdr(reinterpret_cast<void*>(&shortened), &program);
  std::string command = fmt::format("addr2line -fCe '{}' 0", std::filesystem::canonical("/proc/self/exe").string());
  // A return address lies just after its call.
  for (const auto& [address, name] : names)
    command += fmt::format(" {:x}", static_cast<char*>(address) - static_cast<char*>(program.dli_fbase) - 1);
  // NOLINTNEXTLINE(bugprone-command-processor): the command holds only this program's path and numbers.
  const std::unique_ptr<FILE, int (*)(FILE*)> output(popen(command.c_str(), "r"), pclose);
  std::vector<char> line(1 << 16);
  const auto next_function = [&] {
    const auto read = [&] {
      require(output && std::fgets(line.data(), static_cast<int>(line.size()), output.get()), "addr2line failed");
      return std::string(line.data());
    };
    std::string function = read();
    read();  // The file and line follow.
    return function;
  };
  next_function();  // Without the address 0, an empty list would make addr2line read standard input.
  for (auto& [address, name] : names) name = shortened(next_function());
  return names;
}

}  // namespace

int CallStacks::current() {
  std::vector<void*> stack(kFrames);
  stack.resize(backtrace(stack.data(), kFrames));
  return numbers_.try_emplace(std::move(stack), static_cast<int>(numbers_.size())).first->second;
}

std::vector<std::string> CallStacks::names() const {
  const std::map<void*, std::string> functions = function_names(numbers_);
  const std::regex plumbing(R"(^(bench::|std::|ThreadPool|CpuBackend|Processor::|\?|$))");
  std::vector<std::string> names(numbers_.size());
  for (const auto& [stack, number] : numbers_) {
    std::vector<std::string> kept;
    for (void* address : stack) {
      const std::string& name = functions.at(address);
      if (kept.size() < kNamedFrames && !std::regex_search(name, plumbing) && (kept.empty() || kept.back() != name))
        kept.push_back(name);
    }
    names[number] = fmt::format("{}", fmt::join(kept, " < "));
  }
  return names;
}

}  // namespace myna::bench
