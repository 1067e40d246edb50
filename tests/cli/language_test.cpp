#include <nlohmann/json.hpp>
#include <numeric>

#include "pseudo_terminal.h"
#include "shell.h"
#include "support/agent_template.h"

namespace myna::test {
namespace {

using Json = nlohmann::json;
using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::MatchesRegex;
using ::testing::Not;
using ::testing::StartsWith;

class Language : public Shell {
 protected:
  Json json_of(std::string_view script) const { return Json::parse(output_of(script)); }
  void save(std::string_view name, std::string_view line) const {
    output_of(fmt::format("cat > {} <<'END'\n{}\nEND", name, line));
  }
};

using Complete = Language;
using Chat = Language;
using Embed = Language;

TEST_F(Complete, PrintsOnlyTheText) {
  EXPECT_EQ(output_of("complete -p 'The capital of France is' -n 2"), " Paris.");
  const Outcome stopped = run(R"(printf '\xEF\xBB\xBFThe capital of France is' | complete -f - --stop ris. --stats)");
  EXPECT_EQ(stopped.out, " Pa");
  EXPECT_THAT(stopped.err, StartsWith("prompt: 5 tokens"));
}

TEST_F(Complete, GivesDetailsAsJson) {
  const Json result = json_of("complete -p 'The capital of France is' -n 2 --json --logprobs 3 --precision f32");
  EXPECT_EQ(result["text"], " Paris.");
  EXPECT_EQ(result["finish_reason"], "max_tokens");
  EXPECT_EQ(result["usage"]["generated_tokens"], 2);
  const Json& first = result["tokens"][0];
  ASSERT_EQ(first["top"].size(), 3);
  EXPECT_EQ(first["top"][0]["logprob"], first["logprob"]);

  const std::string banned = fmt::format("--logit-bias {}=-inf", first["id"].dump());
  EXPECT_EQ(output_of("complete -p 'The capital of France is' -n 1 " + banned),
            first["top"][1]["text"].get<std::string>());
}

TEST_F(Complete, RepeatsItselfOnlyWithTheSameSeed) {
  const std::string sample = "complete -p Once -n 12 --temperature 1.5 --top-k 50 --penalty-window -1 --seed ";
  const std::string text = output_of(sample + "1");
  EXPECT_EQ(output_of(sample + "1"), text);
  EXPECT_NE(output_of(sample + "2"), text);
}

TEST_F(Complete, GoesOnFromASavedState) {
  const std::string start = "complete -p 'The capital of France is' -n 2 ";
  EXPECT_EQ(output_of(start + "--save-state 'a state'"), " Paris.");
  const Outcome again = run(start + "--load-state 'a state' --stats");
  EXPECT_EQ(again.out, " Paris.");
  EXPECT_THAT(again.err, HasSubstr("(4 cached)"));
  EXPECT_THAT(run("echo notes > kept; " + start + "--save-state kept").err, HasSubstr("is not overwritten"));
  EXPECT_THAT(run("chat --load-state 'a state' < /dev/null").err, HasSubstr("holds no conversation"));
}

TEST_F(Chat, GoesOnFromASavedConversation) {
  const std::string whole =
      output_of(R"(printf 'I am Ada.\n/save one\nWho am I?\n' | chat -n 12 --cache-type f16 2> /dev/null)");
  const Outcome resumed =
      run("echo 'Who am I?' | chat -n 12 --cache-type f16 --load-state one --save-state two --stats");
  EXPECT_THAT(whole, testing::EndsWith(resumed.out));
  EXPECT_THAT(resumed.out, HasSubstr("Ada"));
  EXPECT_THAT(resumed.err, ContainsRegex("\\([4-6][0-9] cached"));
  EXPECT_THAT(run("echo '/load two' | chat").err, HasSubstr("loaded 4 messages"));
}

TEST_F(Complete, SpeculatesWithoutChangingTheText) {
  const std::string copy = "complete --json -n 12 -p 'red green blue pink red green blue pink red green blue' ";
  const Json plain = json_of(copy + "--no-speculation");
  const Json guessed = json_of(copy + "--draft-model $smol");
  EXPECT_EQ(guessed["text"], plain["text"]);
  EXPECT_EQ(plain["usage"]["drafted_tokens"], 0);
  EXPECT_GT(guessed["usage"]["accepted_tokens"], 0);
}

TEST_F(Complete, ObeysASchemaOrSaysWhyNot) {
  save("pet.json", R"({"type": "object", "properties": {"z": {"const": 1}, "a": {"enum": ["myna"]}},
                       "required": ["z", "a"], "additionalProperties": false})");
  EXPECT_THAT(output_of("complete -p 'A pet: ' --json-schema pet.json"), Says("z 1 a myna"));
  EXPECT_THAT(run("complete -p 'A pet: ' --json-schema pet.json -n 2").err,
              HasSubstr("the limit on tokens ended the text"));
}

TEST_F(Complete, SendsATerminalNoControlCharacters) {
  save("loud.gbnf", R"(root ::= "a\x1B[31m\u009B\r\x07b")");
  EXPECT_EQ(output_of("complete -p Say --grammar loud.gbnf"), "a\x1B[31m\u009B\r\ab");
  PseudoTerminal terminal({"complete", "-m", kSmol, "-p", "Say", "--grammar", path_of("loud.gbnf")});
  EXPECT_EQ(terminal.read_through("\n"), "a[31mb\r\n");
}

TEST_F(Language, NamesWhatIsWrong) {
  expect_error("complete", 2, "expected either -p TEXT or -f FILE");
  expect_error("complete -p a --top-p 2", 2, "--top-p: expected a number from 0 to 1");
  expect_error("complete -p a --json-schema ''", 2, "expected a name");
  expect_error("complete -p a --logit-bias 5", 2, "expected ID=BIAS");
  expect_error("complete -p a --logprobs 1", 2, "--logprobs needs --json");
  expect_error("echo {} > a; complete -p a --json-schema a --grammar a", 1, "a schema or a grammar, found both");
  expect_error("complete -p a --lora ./missing.gguf:0.5", 1, "missing.gguf");
  expect_error("echo '{' > s.json; complete -p a --json-schema s.json", 1, "s.json");
  expect_error("touch g.gbnf; complete -p a --grammar g.gbnf", 1, "g.gbnf: the file is empty");
  expect_error("echo 'root ::= b' > g.gbnf; complete -p a --grammar g.gbnf", 1, "line 1");
  expect_error("complete -p 'one two three four five' --context 4", 1, "5 tokens");
  expect_error("complete -p a --suffix b", 1, "no fill-in-the-middle tokens");
  expect_error("complete -p a --suffix b --suffix-file c", 2, "either --suffix");
  expect_error("echo Hi | chat --tool-choice required", 1, "there are no tools");
  expect_error("myna embed --query a b -m sentence-transformers/all-MiniLM-L6-v2", 2, "--query needs a reranker");
  expect_error("myna inspect man.wav", 1, "man.wav");
  expect_error("echo '{{ 1 +' > t.jinja; myna template t.jinja", 1, "t.jinja: ");
  expect_error("echo '[]' | myna template t.jinja --input -", 1, "expected an object");
}

TEST_F(Chat, AnswersPipedMessagesAndKeepsTheirPrefix) {
  const Outcome outcome = run(R"(printf 'My name is Ada.\r\n\nWhat is \\\nmy name?\n/clear\n"""\nMy name is Ada.\n"""' |
                                 chat --system 'Be brief.' -n 10 --stats)");
  const std::vector<std::string> answers = lines_of(outcome.out), stats = lines_of(outcome.err);
  ASSERT_EQ(answers.size(), 3) << outcome.out << outcome.err;
  EXPECT_THAT(answers[1], HasSubstr("Ada"));
  EXPECT_EQ(answers[2], answers[0]);
  ASSERT_EQ(stats.size(), 3);
  EXPECT_THAT(stats[0], HasSubstr("(0 cached)"));
  EXPECT_THAT(stats[1], ContainsRegex(R"(\([23][0-9] cached\))"));
}

TEST_F(Chat, ShowsCallsAndReadsTheirResults) {
  save("agent.jinja", kAgentTemplate);
  save("tools.json", kWeatherTools);
  save("answer.gbnf", R"(root ::= "It is " ("sunny" | "snowing") ".")");
  // The bias leads this small model to answer, once it may, instead of copying its call.
  const Outcome outcome = run(R"(printf 'How is the weather in Oslo?\nIt is snowing.\n' |
      chat --template agent.jinja --tools tools.json --tool-choice weather --reasoning-budget 3 --grammar answer.gbnf \
           --logit-bias "$(myna tokenize -m $smol -p It | tr -d [])=50")");
  EXPECT_THAT(lines_of(outcome.out),
              ElementsAre(R"({"name":"weather","arguments":{"city":"Oslo"}})", "It is snowing."));
  EXPECT_EQ(outcome.status, 0);
  EXPECT_NE(outcome.err, "");  // The reasoning.
}

TEST_F(Chat, ForgetsItsOldestTurnsWhenTheContextIsFull) {
  const std::string script = "yes 'Say one word.' | head -8 | chat --system 'Be brief.' -n 2 --context 100";
  const Outcome outcome = run(script);
  EXPECT_EQ(lines_of(outcome.out).size(), 8);
  EXPECT_THAT(lines_of(outcome.err), AllOf(::testing::SizeIs(::testing::Le(2)), Not(::testing::IsEmpty()),
                                           ::testing::Each(HasSubstr("earliest messages were left out"))));
  EXPECT_THAT(run(script + " --no-truncate").err, HasSubstr("maximum context length is 100"));
}

TEST_F(Chat, EditsLinesAndSurvivesCtrlCAtATerminal) {
  save("agent.jinja", kAgentTemplate);
  save("endless.gbnf", R"(root ::= "tweet "{10000})");
  PseudoTerminal terminal({"chat", "-m", kSmol, "--temperature", "0", "--context", "1000", "--template",
                           path_of("agent.jinja"), "--reasoning-budget", "3", "--grammar", path_of("endless.gbnf")});
  terminal.read_through("> ");
  terminal.type("Never mind\x03");
  EXPECT_THAT(terminal.read_through("> "), Not(HasSubstr("tweet")));

  terminal.type("ing, café\x01S\r");  // Ctrl-A goes to the start.
  EXPECT_THAT(terminal.read_through("tweet"), HasSubstr("\033[2m"));
  terminal.type("\x03");
  terminal.read_through("[stopped]\r\n> ");

  terminal.type("\x10");  // Ctrl-P recalls the last line.
  terminal.read_through("Sing, café");
  terminal.type("\x15\"\"\"" + std::string(1000, '7') + "\"\"\"\r");
  EXPECT_THAT(terminal.read_through("context length is 1000\r\n> "), HasSubstr("myna: the prompt has"));

  terminal.type("Again\r");
  terminal.read_through("tweet");
  terminal.type("\x03");
  terminal.read_through("[stopped]\r\n> ");
  terminal.type("\x04");
  EXPECT_EQ(terminal.wait_for_exit(), 0);
}

TEST_F(Embed, PutsLikeTextsTogether) {
  const std::string printed = output_of("myna embed 'A bird sings.' '' 'The myna is calling.' 'Taxes rose.'");
  EXPECT_EQ(output_of(R"(printf 'A bird sings.\r\n\r\nThe myna is calling.\r\nTaxes rose.\r\n' | myna embed)"),
            printed);
  std::vector<std::vector<double>> vectors;
  for (const std::string& line : lines_of(printed)) vectors.push_back(Json::parse(line));
  ASSERT_THAT(vectors, AllOf(::testing::SizeIs(4), ::testing::Each(::testing::SizeIs(384))));
  const auto likeness = [&](int i) {
    return std::inner_product(vectors[0].begin(), vectors[0].end(), vectors[i].begin(), 0.0);
  };
  EXPECT_NEAR(likeness(0), 1, 1e-4);
  EXPECT_GT(likeness(2), likeness(3) + 0.1);
  EXPECT_THAT(run("myna embed a \"$(seq 600)\"").err, MatchesRegex("myna: warning: text 2 of 2 was cut[^\n]*\n"));
}

TEST_F(Embed, ScoresDocumentsAgainstAQuery) {
  const auto scores =
      lines_of(output_of("myna embed --query 'Which birds talk?' 'Taxes rose.' 'Mynas are talking birds.'"));
  ASSERT_EQ(scores.size(), 2);
  EXPECT_LT(std::stod(scores[0]) + 5, std::stod(scores[1]));
}

TEST_F(Language, TokenizesExactBytes) {
  EXPECT_EQ(output_of(R"(printf 'Hello\r\n' > t; myna tokenize -m $smol -f t)"), "[19556, 2738]\n");
  EXPECT_GT(json_of("myna tokenize -m $smol -p '<|im_end|>'").size(), 1);
  EXPECT_EQ(output_of("myna tokenize -m $smol -p '<|im_end|>' --parse-special"), "[2]\n");
  EXPECT_EQ(output_of("myna tokenize -m sentence-transformers/all-MiniLM-L6-v2 -p '' --add-special"), "[101, 102]\n");
}

TEST_F(Language, TokenizesWithAVocabularyAlone) {
  const std::filesystem::path vocabulary = shared_path("tokenizers/ggml-vocab-llama-spm.gguf");
  SKIP_WITHOUT(vocabulary);
  EXPECT_EQ(output_of(fmt::format("myna tokenize -m '{}' -p 'Hello world'", vocabulary.string())), "[15043, 3186]\n");
}

TEST_F(Language, RendersATemplateExactly) {
  save("t.jinja", "{{ bos_token }}{% for key in tool %}{{ key }} {% endfor %}");
  save("context.json", R"({"bos_token": "<s>", "tool": {"z": 1, "a": 2}})");
  EXPECT_EQ(output_of("myna template t.jinja --input context.json"), "<s>z a ");
}

TEST_F(Language, InspectsAModel) {
  EXPECT_THAT(output_of("myna inspect $smol"), ContainsRegex("architecture +llama\nparameters +134515008\n"));
  const Json model = json_of("myna inspect $smol --json");
  EXPECT_EQ(model["sizes"]["layers"], 30);
  EXPECT_EQ(model["tensors"][0]["shape"], Json({49152, 576}));
  EXPECT_EQ(json_of("myna inspect tiny --json")["architecture"], "whisper");
}

TEST_F(Language, MeasuresSpeed) {
  EXPECT_GT(
      json_of("myna bench -m $smol -p 1 -n 4 --depth 40 --streams 2 --rounds 1 --json")["generated_tokens_per_second"],
      0);
  const Json result = json_of("myna bench -m $smol -p 16 -n 4 --streams 2 --rounds 2 --json");
  EXPECT_EQ(result["streams"], 2);
  EXPECT_EQ(result["depth"], 0);
  EXPECT_GT(result["prompt_tokens_per_second"], 0);
  EXPECT_GT(result["generated_tokens_per_second"], 0);
}

}  // namespace
}  // namespace myna::test
