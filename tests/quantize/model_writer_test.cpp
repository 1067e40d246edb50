#include "quantize/model_writer.h"

#include <limits>

#include "blocks/block.h"
#include "quantize/clip_manifest.h"
#include "quantize/error_tally.h"
#include "quantize/report/page.h"
#include "support/files.h"
#include "support/model_writers.h"
#include "support/numbers.h"
#include "support/overwriting.h"

namespace myna::test {
namespace {

namespace fs = std::filesystem;
using enum ElementType;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

SourceModel empty_model() {
  SourceModel model{.name = "model"};
  model.metadata["general.architecture"] = GgufValue::text("llama");
  return model;
}

// The types of one kind of matrix in a model of 16 layers.
TensorTypes types_of(const std::string& kind, std::string_view mix, MixOptions options = {}, int columns = 256) {
  SourceModel model = empty_model();
  for (int layer = 0; layer < 16; ++layer)
    model.tensors.push_back(
        {.name = fmt::format("blk.{}.{}.weight", layer, kind), .shape = {2, columns}, .is_roundable = true});
  return choose_types(model, find_mix(mix), options);
}

TEST(Mixes, GiveMoreBitsWhereLlamaCppDoes) {
  const TensorTypes favoured{q6_k, q6_k, q4_k, q4_k, q6_k, q4_k, q4_k, q6_k,
                             q4_k, q4_k, q6_k, q4_k, q4_k, q6_k, q6_k, q6_k};
  EXPECT_EQ(types_of("attn_v", "Q4_K_M"), favoured);
  EXPECT_EQ(types_of("ffn_down", "q4_k"), favoured);
  EXPECT_EQ(types_of("ffn_up", "Q4_K_M"), TensorTypes(16, q4_k));
  EXPECT_EQ(types_of("ffn_down", "Q4_K_M", {.pure = true}), TensorTypes(16, q4_k));
  EXPECT_EQ(types_of("ffn_down", "Q4_0"), TensorTypes(16, q4_0));
  EXPECT_EQ(std::ranges::count(types_of("ffn_down", "Q4_0", {.has_importance = true}), q4_1), 2);
  EXPECT_EQ(std::ranges::count(types_of("attn_v", "Q4_K_M", {}, 576), q8_0), 8);
  EXPECT_EQ(std::ranges::count(types_of("attn_v", "Q4_K_M", {}, 576), q5_0), 8);
  EXPECT_EQ(types_of("attn_v", "Q4_K_M", {}, 48), TensorTypes(16, f16));
  EXPECT_ERROR(find_mix("Q7"), "Q4_K_M, Q5_0");
}

TEST(Mixes, SpendANarrowOutputLayersBytesWhereTheySaveMore) {
  const auto types = [](std::int64_t width, std::int64_t tokens, bool has_feedback) {
    SourceModel model = empty_model();
    model.tensors.push_back({.name = "token_embd.weight", .shape = {tokens, width}, .is_roundable = true});
    for (const char* name : {"blk.0.attn_v.weight", "blk.0.ffn_up.weight", "blk.0.ffn_down.weight"})
      model.tensors.push_back({.name = name, .shape = {64, width}, .is_roundable = true});
    return choose_types(model, find_mix("IQ4_NL"), {.has_importance = true, .has_feedback = has_feedback});
  };
  EXPECT_EQ(types(576, 1000, false), (TensorTypes{q8_0, iq4_nl, iq4_nl, iq4_nl}));
  EXPECT_EQ(types(576, 1000, true), (TensorTypes{q5_1, q8_0, iq4_nl, q5_0}));
  EXPECT_EQ(types(576, 110, true), (TensorTypes{q5_1, q8_0, iq4_nl, iq4_nl}));  // The file never grows.
  EXPECT_EQ(types(512, 1000, true), (TensorTypes{q6_k, iq4_nl, iq4_nl, iq4_nl}));
}

class ModelWriter : public ::testing::Test {
 protected:
  void add(const std::string& name, std::vector<float> values, std::vector<std::int64_t> shape) {
    model.tensors.push_back(computed_source(name, std::move(values), std::move(shape)));
    model.tensors.back().is_roundable = true;
  }

  std::string write(std::string_view mix, const WriteOptions& options = {}, int threads = 1) {
    ThreadPool pool(threads);
    written = write_model(model, choose_types(model, find_mix(mix)), path, pool, options);
    return read_file(path, 1 << 26);
  }

  std::mt19937 random{1};
  TemporaryFolder folder;
  fs::path path = folder / "out.gguf";
  SourceModel model = empty_model();
  WrittenModel written;
};

TEST_F(ModelWriter, WritesNothingIfTheSourceIsOverwrittenMidway) {
  const fs::path source = folder / "source.gguf";
  const std::vector<float> values(1 << 16, 1);
  for (const auto overwrite : {truncate_file, rewrite_in_place}) {
    write_file_atomically(
        source, gguf_file({{"general.architecture", "llama"}}, {{"a.weight", stored_floats(values, {256, 256})}}));
    make_old(source);
    model = open_source_model(source);
    EXPECT_ERROR(write("Q8_0", {.on_progress = [&](double, std::string_view) { overwrite(source); }}),
                 "source.gguf was overwritten");
    EXPECT_FALSE(exists(path));
  }
}

TEST_F(ModelWriter, GivesTheSameBytesOnAnyNumberOfThreads) {
  const std::vector<float> values = random_floats(random, 300 * 256);
  add("blk.0.ffn_up.weight", values, {300, 256});
  for (const Mix& mix : all_mixes()) {
    const std::string bytes = write(mix.name, {.measures_errors = true});
    const double error = written.tensors[0].relative_error;
    EXPECT_TRUE(write(mix.name, {.measures_errors = true}, 3) == bytes) << mix.name;
    EXPECT_EQ(written.tensors[0].relative_error, error);
    EXPECT_EQ(gguf_size(model, {mix.base}), bytes.size());
    EXPECT_NEAR(error, relative_error(decode_values(open_model_file(path).tensors.begin()->second), values), 1e-6);
    EXPECT_LT(error,
              2.5 * std::exp2(-8.0 * traits(mix.base).block_bytes / traits(mix.base).block_length + 1.5) + 0.002);
  }
}

TEST_F(ModelWriter, StreamsATensorLargerThanASlab) {
  constexpr int kRows = 9000, kColumns = 1024;
  const auto read = [](std::int64_t row, std::span<float> values) {
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>((row + i / kColumns) % 2000);
  };
  model.tensors.push_back({.name = "large.weight", .shape = {kRows, kColumns}, .read = read, .is_roundable = true});
  std::vector<double> fractions;
  write("F16", {.on_progress = [&](double fraction, const std::string&) { fractions.push_back(fraction); }});
  EXPECT_THAT(fractions, ElementsAre(0, ::testing::Gt(0.5)));
  EXPECT_TRUE(decode_values(open_model_file(path).tensors.at("large.weight")) == model.tensors[0].values());
}

TEST_F(ModelWriter, WeighsEachExpertByItsOwnImportances) {
  const std::vector<float> values = random_floats(random, 2 * 50 * 32);
  add("blk.0.ffn_up_exps.weight", values, {2, 50, 32});
  std::vector<float> sums(64, 1e-3F);
  sums[0] = sums[32 + 1] = 1e3;  // Expert 0 cares for column 0, and expert 1 for column 1.
  WriteOptions options;
  options.rounding.importance.entries["blk.0.ffn_up_exps.weight"] = {sums, {1, 1}};
  write("Q4_0", options);
  const std::vector<float> rounded = decode_values(open_model_file(path).tensors.begin()->second);
  const auto error = [&](int expert, int column) {
    double sum = 0;
    for (int i = expert * 1600 + column; i < (expert + 1) * 1600; i += 32) sum += std::pow(rounded[i] - values[i], 2);
    return sum;
  };
  EXPECT_LT(4 * error(0, 0), error(0, 1));
  EXPECT_LT(4 * error(1, 1), error(1, 0));

  options.rounding.importance.entries.begin()->second = {{1, 2}, {1}};
  EXPECT_ERROR(write("Q4_0", options), "has 2 values for \"blk.0.ffn_up_exps.weight\", expected 64");
  options.rounding.importance.entries = {{"other", {{1}, {1}}}};
  EXPECT_ERROR(write("Q4_0", options), "names none of the tensors");
}

TEST_F(ModelWriter, RecordsAShortValidNameOfTheCalibrationData) {
  add("blk.0.ffn_up.weight", random_floats(random, 64), {2, 32});
  WriteOptions options;
  options.rounding.importance = {.entries = {{"blk.0.ffn_up.weight", {std::vector<float>(32, 1), {1}}}},
                                 .datasets = {"\xFF" + std::string(4000, 'x')}};
  write("Q4_0", options);
  EXPECT_EQ(open_model_file(path).string("quantize.imatrix.dataset"), "\uFFFD" + std::string(126, 'x'));
}

TEST_F(ModelWriter, RefusesValuesThatItCannotHoldByName) {
  const auto write_with = [&](float value, std::string_view mix) {
    std::vector<float> values(64, 1);
    values[40] = value;
    model.tensors.clear();
    add("blk.3.attn_q.weight", values, {2, 32});
    write(mix);
  };
  EXPECT_ERROR(write_with(-std::numeric_limits<float>::quiet_NaN(), "Q4_0"), "\"blk.3.attn_q.weight\" holds NaN");
  EXPECT_ERROR(require_finite_values(model), "\"blk.3.attn_q.weight\" holds NaN");
  EXPECT_ERROR(write_with(-std::numeric_limits<float>::infinity(), "F32"), "holds infinity");
  EXPECT_ERROR(write_with(1e5, "F16"), "beyond F16");
  EXPECT_ERROR(write_with(3.4e38F, "BF16"), "beyond BF16");
  EXPECT_TRUE(fs::is_empty(folder.path()));
  EXPECT_NO_THROW(write_with(1e5, "BF16"));
}

TEST(ReportPage, ShowsNamesAsText) {
  const std::string page = report_page({.title = "<b>",
                                        .written = {100, 10, {{"<script>", q4_0, 10, 0.125}, {"exact", f32, 1, 0}}},
                                        .points = {{"<i>", 100, 0}, {"Q8_0", 100, 0}}});
  for (const char* text : {"<b>", "<script>", "<i>", ">exact", "nan", "inf"}) EXPECT_THAT(page, Not(HasSubstr(text)));
  EXPECT_THAT(page, HasSubstr("&lt;script&gt;<td>Q4_0<td>0.00 M<td>12.50%"));
}

TEST(ReportPage, PlotsARuinedModel) {
  for (const double ruin : {std::numeric_limits<double>::quiet_NaN(), std::numeric_limits<double>::infinity()}) {
    const std::string page = report_page({.written = {100, 10}, .points = {{"own", 100, ruin}, {"Q8_0", 200, 0.5}}});
    EXPECT_THAT(page, HasSubstr(R"(text-anchor="end">100</text>)"));
  }
}

TEST(ClipManifest, IsReadInEachForm) {
  const TemporaryFolder folder;
  const auto read = [&](std::string_view text) {
    write_file_atomically(folder / "clips", text);
    return read_clip_manifest(folder / "clips");
  };
  using ::testing::FieldsAre;
  EXPECT_THAT(read("a b.wav\t\"Hi\" he said\n\n/c.wav\t"),
              ElementsAre(FieldsAre(folder / "a b.wav", "\"Hi\" he said", ""), FieldsAre("/c.wav", "", "")));
  EXPECT_THAT(read("\xEF\xBB\xBFLocale\tsentence\tpath\r\nde\tJa\ta.mp3\r\n"),
              ElementsAre(FieldsAre(folder / "a.mp3", "Ja", "de")));
  EXPECT_THAT(read(R"({"audio_filepath": "a.wav", "duration": 1, "text": "Hi"})"),
              ElementsAre(FieldsAre(folder / "a.wav", "Hi", "")));
  for (const char* saved : {"file_name,transcription\n\"a,1.wav\",\"Say \"\"hi\"\"; go\"\n,\n",
                            "Clips;\r;\r\"Text\";\"File\";\r\"Say \"\"hi\"\"; go\";a,1.wav;\r",
                            "a,1.wav\t\"Say \"\"hi\"\"; go\"\t\n", R"("a,1.wav", "Say ""hi""; go")"})
    EXPECT_THAT(read(saved), ElementsAre(FieldsAre(folder / "a,1.wav", "Say \"hi\"; go", ""))) << saved;
  EXPECT_ERROR(read("a.wav\ten\tHi"), "line 1: expected 2 columns, found 3");
  EXPECT_ERROR(read("file,text\na.wav,Well, no"), "line 2: expected 2 columns, found 3");
  EXPECT_ERROR(read("a.wav\t" + std::string(1 << 20, 'a')), "line 1: expected at most");
  EXPECT_ERROR(read("a.wav\tHi\nb.wav,Ho"), "line 2: expected a file and its transcript");
  EXPECT_ERROR(read("{\"audio\": \"a.wav\"\n"), "line 1: expected");
  EXPECT_ERROR(read("file\ttext\n"), "lists no clips");
  EXPECT_ERROR(read("a.wav\t\nb.wav\t"), "every transcript is empty");
}

TEST(ErrorTally, HasTheStandardErrorOfAMeanWhenClipsAreAlike) {
  ErrorTally tally;
  for (const int errors : {1, 2, 6}) tally.add({.words = 10, .deletions = errors});
  EXPECT_NEAR(tally.standard_error(), std::sqrt(0.07 / 3), 1e-12);
}

}  // namespace
}  // namespace myna::test
