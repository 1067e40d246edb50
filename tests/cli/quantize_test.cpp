#include <csignal>
#include <nlohmann/json.hpp>

#include "shell.h"

namespace myna::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Quantize : public Shell {};

TEST_F(Quantize, WritesALanguageModelThatChatsWholeAndInParts) {
  const Outcome outcome = run("myna quantize $smol --type q8_0 -o smol.gguf --report report.html");
  EXPECT_EQ(outcome.err, "smol.gguf: 145 MB, 8.61 bits a weight (Q8_0 100%)\n");
  EXPECT_THAT(file("report.html"), HasSubstr("blk.29.ffn_down.weight<td>Q8_0"));
  EXPECT_EQ(output_of("myna gguf split smol.gguf --max-size 0.1GB"),
            "smol-00001-of-00002.gguf\nsmol-00002-of-00002.gguf\n");
  EXPECT_THAT(
      output_of("echo 'What is the capital of France?' | myna chat -m smol-00001-of-00002.gguf --temperature 0 -n 12"),
      Says("paris"));
  EXPECT_THAT(output_of("mkdir parts; myna gguf split smol.gguf -o parts/"),
              HasSubstr("parts/smol-00001-of-00003.gguf"));
  output_of("myna gguf merge smol-00002-of-00002.gguf -o merged.gguf; cmp smol.gguf merged.gguf");
}

TEST_F(Quantize, WritesWhisperInBothFormatsAndScoresIt) {
  output_of("myna quantize tiny --type Q8_0 -o tiny.gguf 2>log; myna quantize tiny.gguf --type Q8_0 -o tiny.bin 2>log");
  const std::string timed = "myna transcribe -l en -f srt man.wav -m ";
  EXPECT_THAT(output_of(timed + "tiny.gguf"), Says("young man"));
  EXPECT_EQ(output_of(timed + "tiny.gguf"), output_of(timed + "tiny.bin"));

  output_of(
      R"(printf 'file\tlanguage\ttext\nmight.wav\ten\tHe might even have been made amiable by themselves.\n' >clips.tsv)");
  const auto scores = nlohmann::json::parse(output_of("myna wer clips.tsv -m tiny.gguf --json"));
  EXPECT_EQ(scores["words"], 9);
  EXPECT_GE(scores["rate"], 2.0 / 9);
  EXPECT_LE(scores["rate"], 4.0 / 9);
  const Outcome partly = run(R"(printf 'gone.wav\ten\tNothing\n' >>clips.tsv; myna wer clips.tsv -m tiny.gguf)");
  EXPECT_EQ(partly.status, 1);
  EXPECT_THAT(partly.err, HasSubstr("gone.wav"));
}

TEST_F(Quantize, LeavesNoFileOnAFullDiskOrWhenInterrupted) {
  expect_error("trap '' XFSZ; ulimit -f 1000; myna quantize tiny --type F16 -o out.gguf", 1, "cannot write out.gguf");
  for (const int signal : {SIGTERM, SIGKILL}) {
    // The signal comes once the program has a file open in this folder.
    const Outcome outcome = run(fmt::format(R"(myna quantize $smol --type IQ4_NL -t 1 -o out.gguf &
        until ls -l /proc/$!/fd | grep -F "$PWD/" >/dev/null; do kill -0 $!; done; kill -{} $!; wait $!)",
                                            signal));
    EXPECT_EQ(outcome.status, 128 + signal);
    EXPECT_THAT(files_in("."), ElementsAre("man.wav", "might.wav"));
  }
}

TEST_F(Quantize, NeverWritesOverAnInput) {
  output_of(
      "mkdir m; for f in m/model.safetensors m/pytorch_model.bin a-00001-of-00002.gguf a-00002-of-00002.gguf x; do "
      "echo kept >$f; done");
  for (const char* arguments :
       {"quantize x -o ./x", "imatrix -m x -f man.wav -o x", "imatrix -m tiny -f x -o x",
        "quantize m -o m/model.safetensors", "quantize m -o m/pytorch_model.bin",
        "quantize a-00001-of-00002.gguf -o a-00002-of-00002.gguf", "quantize tiny --imatrix x -o x",
        "quantize tiny --lora x -o x", "quantize tiny --calibrate x -o x",
        "quantize tiny --report-text x --report x -o new.gguf",
        "gguf merge a-00002-of-00002.gguf -o a-00001-of-00002.gguf"})
    expect_error(fmt::format("myna {}", arguments), 2, "names the input");
  EXPECT_EQ(output_of("cat m/* a-* x | uniq"), "kept\n");
}

TEST_F(Quantize, ExplainsWhatItCannotDo) {
  expect_error("myna quantize tiny", 2, "-o FILE");
  expect_error("myna quantize tiny --type Q9 -o out.gguf", 2, "expected one of TQ1_0");
  expect_error("myna quantize man.wav -o out.gguf", 1, "unknown format");
  expect_error("myna quantize tiny --type Q4_K_M -o out.bin", 1, "Q4_K does not fit rows of 384");
  expect_error("myna quantize tiny --type IQ4_NL --calibrate absent.wav -o out.bin", 1, "cannot hold IQ4_NL");
  expect_error("myna quantize $smol --type Q8_0 -o out.bin", 1, "is not a Whisper or Parakeet model");
  expect_error("myna quantize tiny -o missing/out.gguf", 1, "cannot write missing/out.gguf");
  expect_error("myna quantize tiny --imatrix man.wav -o out.gguf", 1, "not an importance matrix");
  expect_error("echo Hello | myna quantize $smol --report r.html --report-text - -o out.gguf", 1, "at least a chunk");
  expect_error(R"(printf 'file,text,lang\nman.wav,Hi,Elvish' | myna wer /dev/stdin -m tiny)", 1, "language \"Elvish\"");
  expect_error("myna gguf split man.wav --max-size 2GiB", 2, "such as 500M or 1.5GB, found '2GiB'");
  EXPECT_THAT(files_in("."), ElementsAre("man.wav", "might.wav"));
}

}  // namespace
}  // namespace myna::test
