#include "text/sampling/constraint.h"

#include <random>
#include <set>

#include "support/files.h"
#include "text/grammar/token_mask.h"

namespace myna::test {
namespace {

using Pieces = std::set<std::string>;

class Constraint : public testing::Test {
 protected:
  int id(const std::string& piece) const {
    return static_cast<int>(std::ranges::find(pieces_, piece) - pieces_.begin());
  }

  OutputConstraint after(const ConstraintOptions& options, const std::vector<std::string>& output) const {
    OutputConstraint constraint(vocabulary_, options);
    for (const std::string& piece : output) constraint.accept(id(piece));
    return constraint;
  }

  Pieces where(bool is_allowed, const ConstraintOptions& options, const std::vector<std::string>& output) const {
    OutputConstraint constraint = after(options, output);
    const auto mask = constraint.mask();
    Pieces found;
    for (const std::string& piece : pieces_) {
      if ((mask.empty() || mask_has(mask, id(piece))) == is_allowed) found.insert(piece);
    }
    return found;
  }
  Pieces allowed(const ConstraintOptions& options, const std::vector<std::string>& output) const {
    return where(true, options, output);
  }
  Pieces banned(const ConstraintOptions& options, const std::vector<std::string>& output) const {
    return where(false, options, output);
  }

  std::vector<std::string> pieces_{"<end>", "<ctl>", "<t>",  "</t>", "a",    "b",  "ab",   "\n",
                                   "<",     "t>",    "/t",   ">",    ">a",   ">b", "b<c",  "c",
                                   "b<c>b", "é",     "\xC3", "\xA8", "\xA9", "\"", "aé\"", "abababababababababab",
                                   ""};
  ConstraintVocabulary vocabulary_{pieces_, std::array{0, 1}, std::array{0}};
  ReasoningOptions thinking_{.open = "<t>", .close = "</t>"};
};

TEST_F(Constraint, EndsExactlyWhereTheGrammarMay) {
  const ConstraintOptions options{.grammar = R"(root ::= "a" "b"?)"};
  EXPECT_EQ(allowed(options, {}), (Pieces{"a", "ab"}));
  EXPECT_EQ(allowed(options, {"a"}), (Pieces{"b", "<end>"}));
  EXPECT_ERROR(after(options, {"b"}), "breaks the constraint");
  EXPECT_TRUE(after({}, {"a"}).mask().empty());
}

TEST_F(Constraint, AllowsControlTokensOnlyAsLiterals) {
  EXPECT_THAT(banned({.grammar = "root ::= .*"}, {}), testing::UnorderedElementsAre("<ctl>", "\xA8", "\xA9", ""));
  const ConstraintOptions options{.grammar = R"(root ::= "<ctl>" "a" | .{5} "b")"};
  EXPECT_EQ(allowed(options, {"<ctl>"}), (Pieces{"a"}));
}

TEST_F(Constraint, TakesReferencesToTokens) {
  const ConstraintOptions options{.grammar = "root ::= <t> !</t>* <[3]>"};
  EXPECT_EQ(allowed(options, {}), (Pieces{"<t>"}));
  EXPECT_EQ(banned(options, {"<t>", "<ctl>"}), (Pieces{"<end>"}));
  EXPECT_EQ(allowed(options, {"<t>", "a", "</t>"}), (Pieces{"<end>"}));
  EXPECT_EQ(allowed({.grammar = R"(root ::= <ctl> "b")", .triggers = {"<ctl>"}}, {"a", "<ctl>"}), (Pieces{"b"}));
  EXPECT_ERROR(after({.grammar = "root ::= <nope>"}, {}), "no token");
  EXPECT_ERROR(after({.grammar = "root ::= <[999]>"}, {}), "no token");
}

TEST_F(Constraint, StartsALazyGrammarInsideAndAcrossTokens) {
  const ConstraintOptions options{.grammar = R"(root ::= "<c>a" | "<ctl>b")", .triggers = {"<c>", "<ctl>"}};
  EXPECT_EQ(banned(options, {"a"}), (Pieces{"b<c>b"}));
  EXPECT_EQ(banned(options, {"b<c"}), (Pieces{"b<c>b", ">b"}));
  EXPECT_EQ(allowed(options, {"b<c", ">"}), (Pieces{"a"}));
  EXPECT_EQ(allowed(options, {"<", "c", ">a"}), (Pieces{"<end>"}));
  EXPECT_EQ(allowed(options, {"<ctl>"}), (Pieces{"b"}));
  EXPECT_ERROR(after({.grammar = R"(root ::= "a")", .triggers = {"b"}}, {}), "cannot begin");
}

TEST_F(Constraint, LeavesReasoningFree) {
  ConstraintOptions options{.grammar = R"(root ::= "a")", .reasoning = thinking_};
  EXPECT_EQ(allowed(options, {}), (Pieces{"a", "<t>", "<", "\n"}));
  EXPECT_EQ(allowed(options, {"\n"}), (Pieces{"<t>", "<", "\n"}));
  EXPECT_EQ(banned(options, {"<t>", "b"}), (Pieces{"<end>"}));
  EXPECT_EQ(banned(options, {"<t>", "<", "/t"}), (Pieces{"<end>", ">b"}));
  EXPECT_EQ(allowed(options, {"<t>", "</t>"}), (Pieces{"a", "\n"}));
  EXPECT_EQ(allowed(options, {"<t>", "</t>", "\n", "\n"}), (Pieces{"a"}));
  options.reasoning.is_open = true;
  options.triggers = {"a"};
  EXPECT_TRUE(after(options, {"a"}).mask().empty());
  EXPECT_EQ(allowed(options, {"a", "</t>", "b", "a"}), (Pieces{"<end>"}));
}

TEST_F(Constraint, ClosesReasoningAtItsBudget) {
  ConstraintOptions options{.reasoning = thinking_};
  options.reasoning.budget = 2;
  options.reasoning.close_tokens = {id("<"), id("/t"), id(">")};
  EXPECT_EQ(banned(options, {"<t>", "a"}), Pieces{});
  EXPECT_EQ(allowed(options, {"<t>", "a", "a"}), (Pieces{"<"}));
  EXPECT_EQ(allowed(options, {"<t>", "a", "a", "<", "/t"}), (Pieces{">"}));
  EXPECT_FALSE(after(options, {"<t>", "a", "a", "<", "/t", ">"}).is_reasoning());
  options.reasoning.close_tokens.pop_back();
  EXPECT_ERROR(after(options, {}), "expected \"</t>\"");
}

// The grammars include those for which plain tokens are allowed without a walk.
TEST_F(Constraint, MasksExactlyTheTokensThatItAccepts) {
  std::mt19937 random(1);
  for (const char* grammar : {R"(root ::= "a" [^"]* "\"")", R"(root ::= "a" [^"]{2,18} "\"")",
                              R"(root ::= "a" [^"é]* "\"")", R"(root ::= "a" ([^"] [^b])* <ctl>?)"}) {
    for (int trial = 0; trial < 8; ++trial) {
      ConstraintOptions options{.grammar = grammar};
      if (trial & 1) options.triggers = {"a"};
      if (trial & 2) options.reasoning = {.open = "<t>", .close = "</t>", .is_open = (trial & 4) != 0};
      std::vector<std::string> output;
      for (int step = 0; step < 10; ++step) {
        const Pieces choices = allowed(options, output);
        for (const std::string& piece : pieces_) {
          bool is_accepted = true;
          try {
            after(options, output).accept(id(piece));
          } catch (const Error&) {
            is_accepted = false;
          }
          ASSERT_EQ(is_accepted, choices.contains(piece)) << grammar << testing::PrintToString(output) << piece;
        }
        ASSERT_FALSE(choices.empty());
        output.push_back(*std::next(choices.begin(), random() % choices.size()));
      }
    }
  }
}

}  // namespace
}  // namespace myna::test
