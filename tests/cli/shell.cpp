#include "shell.h"

#include <sys/wait.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "core/files.h"
#include "text/lists.h"
#include "text/utf8.h"

namespace myna::test {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxFile = 16 << 20;

constexpr std::string_view kPrelude = R"(set -e -o pipefail
cd "$(dirname "$0")/work"
export PATH=")" MYNA_PROGRAM_DIR R"(:$PATH" HF_HUB_OFFLINE=1 MYNA_DEVICE=cpu
transcribe() { myna transcribe -m tiny -l en "$@"; }
listen() { myna listen -m tiny -l en "$@"; }
complete() { myna complete -m $smol --temperature 0 "$@"; }
chat() { myna chat -m $smol --temperature 0 "$@"; }
ffmpeg() { command ffmpeg -nostdin -v error "$@"; }
make_talk() { ffmpeg -i man.wav -i might.wav -filter_complex '[0]apad=whole_dur=6[a];[a][1]concat=v=0:a=1' talk.wav; }
)";

}  // namespace

Shell::Shell() {
  fs::create_directory(folder_ / "work");
  fs::copy(speech_path("librivox/sense_and_sensibility_01_austen_64kb-0880.wav"), folder_ / "work/man.wav");
  fs::copy(speech_path("librivox/sense_and_sensibility_01_austen_64kb-0930.wav"), folder_ / "work/might.wav");
}

Outcome Shell::run(std::string_view script) const {
  write_file_atomically(folder_ / "script", fmt::format("smol={}\n{}{}\n", kSmol, kPrelude, script));
  const std::string command = fmt::format(
      "env --default-signal timeout 300 bash '{0}/script' </dev/null >'{0}/out' 2>'{0}/err'", folder_.path().string());
  const int status = std::system(command.c_str());  // NOLINT(bugprone-command-processor)
  return {.status = WEXITSTATUS(status),
          .out = read_file(folder_ / "out", kMaxFile),
          .err = read_file(folder_ / "err", kMaxFile)};
}

std::string Shell::output_of(std::string_view script) const {
  const Outcome outcome = run(script);
  EXPECT_EQ(outcome.status, 0) << script;
  EXPECT_EQ(outcome.err, "") << script;
  return outcome.out;
}

void Shell::expect_error(std::string_view script, int status, std::string_view cause) const {
  const Outcome outcome = run(script);
  EXPECT_EQ(outcome.status, status) << script;
  EXPECT_EQ(outcome.out, "") << script;
  EXPECT_THAT(lines_of(outcome.err), ::testing::ElementsAre(::testing::HasSubstr(cause))) << script;
}

fs::path Shell::path_of(std::string_view name) const { return folder_ / "work" / name; }

std::string Shell::file(std::string_view name) const { return read_file(path_of(name), kMaxFile); }

std::vector<std::string> Shell::files_in(std::string_view name) const {
  const fs::path root = path_of(name);
  std::vector<std::string> names;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(root)) {
    if (!entry.is_directory()) names.push_back(entry.path().lexically_relative(root));
  }
  std::ranges::sort(names);
  return names;
}

std::string words_of(std::string_view text) {
  std::string words;
  for (const unsigned char c : text) {
    if (std::isalnum(c) != 0) {
      words += static_cast<char>(std::tolower(c));
    } else if (!words.ends_with(' ')) {
      words += ' ';
    }
  }
  return std::string(trim(words));
}

std::vector<std::string> lines_of(std::string_view text) {
  if (text.ends_with('\n')) text.remove_suffix(1);
  return split(text, '\n');
}

}  // namespace myna::test
