#include <random>
#include <set>

#include "cli/destinations.h"
#include "hub/settings.h"
#include "shell.h"

namespace myna::test {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::MatchesRegex;

using CommandLine = Shell;
using Models = Shell;

TEST_F(CommandLine, PrintsItsVersionAndHelp) {
  EXPECT_THAT(output_of("myna --version"), MatchesRegex("myna [0-9.]+\n"));
  EXPECT_THAT(output_of("myna --help"), AllOf(HasSubstr("transcribe"), HasSubstr("listen"), HasSubstr("models")));
  EXPECT_THAT(output_of("myna transcribe --help"), AllOf(HasSubstr("FILE..."), HasSubstr("--max-line-width N")));
  EXPECT_THAT(output_of("myna models pull --help"), HasSubstr("openai/whisper-small"));
  EXPECT_EQ(run("myna").status, 2);
}

TEST_F(CommandLine, NamesWhatIsWrongWithIt) {
  expect_error("myna transcrib man.wav", 2, "\"transcrib\"");
  expect_error("myna transcribe", 2, "expected a file");
  expect_error("myna vad", 2, "expected FILE");
  expect_error("myna vad man.wav might.wav", 2, "might.wav");
  expect_error("transcribe man.wav --colour", 2, "unknown option --colour");
  expect_error("myna voices -m absent.onnx list", 2, "expected --model after \"list\"");
  expect_error("transcribe man.wav --prompt", 2, "--prompt");
  expect_error("transcribe man.wav --format docx", 2, "--format: expected any of txt, json");
  expect_error("transcribe man.wav --beam-size 0", 2, "--beam-size: expected a whole number from 1 to 16");
  expect_error("transcribe man.wav --temperature nan", 2, "found \"nan\"");
  expect_error("transcribe man.wav --offset -1", 2, "--offset: expected a time");
  expect_error("transcribe man.wav --format srt,vtt", 2, "several formats need");
  expect_error("transcribe man.wav might.wav -o both.txt", 2, "2 inputs need --output-dir");
  expect_error("transcribe man.wav --skip-existing", 2, "--skip-existing needs");
}

TEST_F(CommandLine, TakesNothingAfterAnEqualsSignForAnEmptyValue) {
  expect_error("transcribe --prompt= absent.wav", 1, "absent.wav: No such file");
  expect_error("transcribe --prompt --hotwords= absent.wav", 1, "absent.wav: No such file");
  expect_error("myna gguf merge --output= man.wav might.wav", 2, "--output: expected a name");
}

TEST_F(CommandLine, TakesNoEmptyNameForTheDefault) {
  for (const char* start : {"transcribe man.wav -o", "transcribe man.wav --output-dir", "transcribe man.wav --format",
                            "transcribe man.wav --vad-model", "listen - --vad-model", "listen", "myna talk",
                            "myna embed -m", "myna template /dev/null -i", "chat --tool-choice"}) {
    expect_error(fmt::format("{} ''", start), 2, "found nothing");
  }
}

TEST_F(CommandLine, NeverWritesOverTheFileOnStandardInput) {
  for (const char* command : {"speak -", "speak -f -", "talk", "talk -", "codec encode -", "codec decode -"}) {
    expect_error(fmt::format("myna {} -o man.wav < man.wav", command), 2, "the output would replace");
  }
}

TEST_F(CommandLine, NamesADeviceThatItCannotUse) {
  expect_error("transcribe man.wav --device cuda:first", 2, "--device: expected auto, cpu, cuda[:N] or vulkan[:N]");
  expect_error("MYNA_DEVICE=gpu transcribe man.wav", 1, "the device is 'gpu'");
  expect_error("MYNA_MODULES=. transcribe man.wav --device cuda", 1, "without libmyna-cuda.so");
  EXPECT_EQ(output_of("MYNA_MODULES=. MYNA_DEVICE=gpu transcribe man.wav --duration 0.01 --device auto"), "");
}

TEST_F(CommandLine, SaysThatItChoseAGpu) {
  constexpr std::string_view kEmulated = "unset MYNA_DEVICE; export MYNA_MODULES=" MYNA_PROGRAM_DIR "/tests/cuda; ";
  SKIP_WITHOUT(MYNA_PROGRAM_DIR "/tests/cuda/libmyna-cuda.so");
  const auto on_emulator = [&](std::string_view script) { return fmt::format("{}{}", kEmulated, script); };
  EXPECT_EQ(run(on_emulator("transcribe man.wav --duration 0.01")).err, "myna: running on cuda:0 (emulator)\n");
  EXPECT_THAT(output_of(on_emulator("whisper-cli -m tiny man.wav -d 10 -np -oj -of -")), HasSubstr("CUDA (emulator)"));
  EXPECT_THAT(output_of(on_emulator("whisper-cli -m tiny man.wav -d 10 -np -oj -of - -ng -dev 1")),
              testing::Not(HasSubstr("CUDA")));
  expect_error(on_emulator("whisper-cli -m tiny man.wav -dev 1"), 3, "this machine has 1 GPU");
}

std::vector<std::filesystem::path> stems_of(const std::vector<std::filesystem::path>& paths) {
  std::vector<cli::Input> inputs;
  inputs.reserve(paths.size());
  for (const auto& path : paths) inputs.push_back({.path = path, .name = path.filename()});
  return cli::output_stems(inputs);
}

TEST(OutputStems, KeepOnlyWhatTellsInputsApart) {
  EXPECT_THAT(stems_of({"in/a.wav", "b.v2.mp3"}), ElementsAre("a", "b.v2"));
  EXPECT_THAT(stems_of({"a.wav", "a.mp3", "b.wav"}), ElementsAre("a.wav", "a.mp3", "b"));
  EXPECT_THAT(stems_of({"/in/x/a.wav", "/in/y/a.wav", "/in/y/b.wav"}), ElementsAre("x/a", "y/a", "b"));
}

TEST(OutputStemsProperty, DifferAndStayInsideTheFolder) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<std::filesystem::path> paths;
    for (const char* folder : {"", "x/", "x/y/", "../", "/z/x/"}) {
      for (const char* name : {"a.wav", "a.mp3", "a", "b.wav"}) {
        if (random() % 3 == 0) paths.emplace_back(std::string(folder) + name);
      }
    }
    const std::vector<std::filesystem::path> stems = stems_of(paths);
    EXPECT_EQ(std::set(stems.begin(), stems.end()).size(), paths.size());
    for (const auto& stem : stems) EXPECT_TRUE(stem.is_relative() && *stem.begin() != "..") << stem;
  }
}

TEST_F(Models, AreListedAndRemoved) {
  const std::filesystem::path tiny = HubSettings::from_environment().cache / "models--openai--whisper-tiny";
  output_of(fmt::format("mkdir cache; cp -a '{}' cache", tiny.string()));
  EXPECT_THAT(output_of("HF_HUB_CACHE=cache myna models list"), MatchesRegex("openai/whisper-tiny +[0-9]+ MB  tiny\n"));

  const Outcome removal = run("HF_HUB_CACHE=cache myna models remove base tiny");
  EXPECT_EQ(removal.status, 1);
  EXPECT_THAT(removal.err, HasSubstr("base"));
  EXPECT_THAT(removal.out, HasSubstr("Removed tiny"));
  EXPECT_EQ(run("HF_HUB_CACHE=cache myna models").out, "");
  expect_error("HF_HUB_CACHE=cache myna models pull tiny", 1, "HF_HUB_OFFLINE");
  expect_error("HF_HUB_CACHE=cache myna transcribe man.wav", 1, "whisper-small");
}

}  // namespace
}  // namespace myna::test
