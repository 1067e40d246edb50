#include <fmt/format.h>

#include <numeric>
#include <random>

#include "core/files.h"
#include "support/files.h"
#include "tts/code_file.h"
#include "tts/voice_file.h"
#include "tts/voice_store.h"

namespace myna::test {
namespace {

namespace fs = std::filesystem;

ClonedVoice some_voice() {
  return {.speaker_vector = {0.1F, -3e-20F, 7}, .codes = std::vector(32, 2047), .transcript = "\"Hi\"\n你好"};
}

TEST(VoiceStore, KeepsVoicesUnderOddNames) {
  const TemporaryFolder folder;
  const VoiceStore store(folder / "new/voices");
  const std::vector<std::string> names = {"-rf", "..", "Zoë's \"voice\" 2", "a.voice", "小明"};
  for (const std::string& name : names) store.save(name, some_voice());
  write_file_atomically(folder / "new/voices/notes.txt", "");
  EXPECT_EQ(store.names(), names);
  EXPECT_EQ(fs::status(folder / "new/voices").permissions(), fs::perms::owner_all);
  const ClonedVoice voice = some_voice();
  for (const std::string& name : names) {
    EXPECT_THAT(store.load(name), ::testing::FieldsAre(voice.speaker_vector, voice.codes, voice.transcript));
    store.remove(name);
    EXPECT_ERROR(store.load(name), "no saved voice");
    EXPECT_ERROR(store.remove(name), "no saved voice");
  }
}

TEST(VoiceStore, ANameIsNeverAPath) {
  const TemporaryFolder folder;
  const VoiceStore store(folder / "voices");
  for (const std::string& name :
       std::vector<std::string>{"", "../x", "a\nb", " a", "\xFF", std::string("a\0b", 3), std::string(201, 'a')}) {
    EXPECT_FALSE(store.contains(name));
    EXPECT_ERROR(store.save(name, some_voice()), "expected a voice's name");
  }
  EXPECT_TRUE(fs::is_empty(folder.path()));
}

TEST(VoiceFile, ReadsVersionOneAndRefusesTheRest) {
  const TemporaryFolder folder;
  const auto read = [&](std::string_view version, std::string_view vector, std::string_view codes) {
    write_file_atomically(
        folder / "a.voice",
        fmt::format(R"({{"format":"myna-voice","version":{},"speaker_vector":{},"codes":{},"transcript":"","more":1}})",
                    version, vector, codes));
    return read_voice_file(folder / "a.voice");
  };
  EXPECT_THAT(read("1", "[1,-0.5]", "[]").speaker_vector, ::testing::ElementsAre(1, -0.5));
  EXPECT_ERROR(read("2", "[1]", "[]"), "version 1, found 2");
  EXPECT_ERROR(read("\"1\"", "[1]", "[]"), "expected a voice file");
  for (const char* vector : {"[]", "[1e99]", "[null]", "1"}) EXPECT_ERROR(read("1", vector, "[]"), "speaker_vector");
  for (const char* codes : {"[1]", "[-1]", "{}"}) EXPECT_ERROR(read("1", "[1]", codes), "frames of 16");
  EXPECT_ERROR(read("1", "[1]", "[0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0]"), "both a transcript and codes");
  EXPECT_ERROR(read("1", std::string(2 << 20, ' '), "[]"), "at most 1 MB");
}

std::string npy(std::string_view type, bool is_fortran, std::string_view shape, std::string_view data) {
  const std::string header = fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': {}, }}\n", type,
                                         is_fortran ? "True" : "False", shape);
  return fmt::format("\x93NUMPY\x01{0}{1}{0}{2}{3}", '\0', static_cast<char>(header.size()), header, data);
}

TEST(CodeFile, TakesAnyIntegerTypeAndOrder) {
  for (const std::string type : {"|u1", "|i1", "<i2", ">u2", "<u4", ">i4", "<i8", ">u8"}) {
    const std::string padding(type[2] - '1', '\0');
    std::string data;
    for (const char code : {1, 2, 3, 4, 5, 6}) data += type[0] == '>' ? padding + code : code + padding;
    EXPECT_EQ(codes_from_npy(npy(type, false, "(3, 2)", data), 2, 7), (std::vector{1, 2, 3, 4, 5, 6})) << type;
    EXPECT_EQ(codes_from_npy(npy(type, true, "(1, 3, 2)", data), 2, 7), (std::vector{1, 4, 2, 5, 3, 6})) << type;
  }
}

TEST(CodeFile, NamesWhatIsWrong) {
  EXPECT_ERROR(codes_from_npy("PK", 2, 7), "expected a .npy file");
  EXPECT_ERROR(codes_from_npy(npy("<f4", false, "(1, 2)", "12345678"), 2, 7), "found the type <f4");
  EXPECT_ERROR(codes_from_npy(npy("|u1", false, "(2, 1)", "12"), 2, 7), "[frames, 2], found [2, 1]");
  EXPECT_ERROR(codes_from_npy(npy("|u1", false, "()", "1"), 2, 7), "found []");
  EXPECT_ERROR(codes_from_npy(npy("|u1", false, "(9223372036854775809, 2)", "12"), 2, 7), "found 2 bytes");
  EXPECT_ERROR(codes_from_npy(npy("|i1", false, "(1, 2)", "\1\xFF"), 2, 300), "0 to 299, found -1 at [0, 1]");
  EXPECT_ERROR(codes_from_npy(npy("|u1", false, "(1, 2)", "\7\1"), 2, 7), "found 7 at [0, 0]");
}

TEST(CodeFile, RoundTripsAndSurvivesDamage) {
  std::vector<int> codes(32);
  std::iota(codes.begin(), codes.end(), 2016);
  const std::string bytes = codes_to_npy(codes, 16);
  EXPECT_EQ(bytes.size(), 128 + 4 * 32);
  EXPECT_EQ(codes_from_npy(bytes, 16, 2048), codes);
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_THROW(codes_from_npy(bytes.substr(0, size), 16, 2048), Error);
  }
  std::mt19937 random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    std::string damaged = bytes;
    damaged[random() % 80] = static_cast<char>(random() % 128);
    try {
      EXPECT_EQ(codes_from_npy(damaged, 16, 2048), codes);
    } catch (const Error&) {
      continue;
    }
  }
}

}  // namespace
}  // namespace myna::test
