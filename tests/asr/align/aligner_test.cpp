#include "asr/align/aligner.h"

#include <fmt/format.h>

#include "asr/align/wording.h"
#include "support/files.h"
#include "support/numbers.h"
#include "text/lists.h"
#include "text/utf8.h"

namespace myna::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

// Word number n takes from n to n + 0.9 quarters of a second. A "_" is a pause as long as a word, and "|" parts words
// that have no space between them.
constexpr double kStep = 0.25;

std::vector<Segment> heard_as(std::string_view text, float probability = 0.9F) {
  std::vector<Segment> heard{{.language = "en"}};
  double start = 0;
  for (const std::string& spaced : split(text, ' ')) {
    for (std::string space = " "; const std::string& word : split(spaced, '|')) {
      if (word != "_")
        heard.back().words.push_back({std::exchange(space, "") + word, start, start + 0.9 * kStep, probability});
      start += kStep;
    }
  }
  return heard;
}

AlignedScript align(const Script& script, const std::vector<Segment>& heard) {
  AlignedScript aligned = align_script(script, heard, {0, heard.back().words.back().end + 5}, {});
  std::string kept, given;
  for (const Segment& segment : script.segments) given += segment.text;
  for (double start = 0; const Segment& segment : aligned.segments) {
    EXPECT_GE(segment.start, std::exchange(start, segment.start));
    std::string text;
    for (double end = segment.start; const Word& word : segment.words) {
      EXPECT_TRUE(std::exchange(end, word.end) <= word.start && word.start <= word.end && word.end <= segment.end)
          << word.text;
      text += word.text;
    }
    EXPECT_EQ(text, segment.text);
    if (segment.mismatch != Mismatch::not_in_text) kept += text;
  }
  EXPECT_TRUE(kept == given);
  return aligned;
}

AlignedScript align(std::string_view script, std::string_view heard, float probability = 0.9F) {
  return align(read_plain_script(script), heard_as(heard, probability));
}

// Each word with the number of the heard word in which it starts, and each mismatch in brackets.
std::string outline(const AlignedScript& aligned) {
  std::string text;
  for (const Segment& segment : aligned.segments) {
    if (segment.mismatch != Mismatch::none) {
      text += fmt::format(" [{}{}]", segment.mismatch == Mismatch::not_said ? '-' : '+', trim(segment.text));
      continue;
    }
    for (const Word& word : segment.words)
      text += fmt::format(" {}@{:.0f}", trim(word.text), std::floor(word.start / kStep));
  }
  return text.substr(1);
}

TEST(Letters, IgnoreWhatCannotBeHeard) {
  EXPECT_EQ(letters_of(" “Mr."), U"mister");
  EXPECT_EQ(letters_of(" ILL-disposed,"), U"illdisposed");
  EXPECT_EQ(letters_of("21st"), U"twentyfirst");
  EXPECT_EQ(letters_of("l’été"), U"lete");
  EXPECT_EQ(letters_of("セール"), letters_of("せーる"));
  EXPECT_EQ(letters_of("한국").size(), 6);
}

TEST(Aligning, KeepsSpellingAndTakesTheTimesOfWhatWasHeard) {
  const AlignedScript aligned = align("Mr. Siobhan O'Rourke paid $1,200 for ice-cream, every day.",
                                      "mister Shiv on Orork paid twelve hundred dollars for ice cream everyday");
  EXPECT_EQ(outline(aligned), "Mr.@0 Siobhan@1 O'Rourke@3 paid@4 $1,200@5 for@8 ice-cream,@9 every@11 day.@11");
  EXPECT_THAT(aligned.warnings, IsEmpty());
}

TEST(Aligning, KeepsASpaceThatDoesNotBreakAtTheEndOfASentence) {
  const Script script{.segments = {{.text = " Oui.\u00A0"}, {.text = " Non."}}};
  EXPECT_EQ(align(script, heard_as("oui non")).segments.front().text, " Oui.\u00A0");
}

TEST(Aligning, NeedsNoSpaces) {
  EXPECT_EQ(outline(align("我们复兴了。他很高兴。", "我们|复|興|了|_|他很|高兴")),
            "我@0 们@0 复@1 兴@2 了。@3 他@5 很@5 高@6 兴。@6");
}

TEST(Aligning, FitsDroppedWordsBesideTheirSentence) {
  EXPECT_EQ(outline(align("She waited for him. So the train left at noon.",
                          "she waited for _ _ _ _ _ _ the train um left noon")),
            "She@0 waited@1 for@2 him.@2 So@8 the@9 train@10 left@12 at@12 noon.@13");
}

TEST(Aligning, MarksAParagraphThatEitherSideLacks) {
  const std::string whole = "We met Aoife.\n\nNobody came to the door of the house.\n\nThe rain fell all night.";
  const AlignedScript unsaid = align(whole, "We met Eva. _ The rain fell all night.");
  EXPECT_EQ(outline(unsaid),
            "We@0 met@1 Aoife.@2 [-Nobody came to the door of the house.] The@4 rain@5 fell@6 all@7 night.@8");
  EXPECT_EQ(unsaid.segments[1].start, unsaid.segments[1].end);
  EXPECT_TRUE(unsaid.segments[2].starts_paragraph);
  EXPECT_THAT(unsaid.warnings,
              ElementsAre("not said, at 00:00:00: \"Nobody came to the door of the house.\" (8 words)"));

  EXPECT_EQ(outline(align("We met Aoife.\n\nThe rain fell all night.",
                          "We met Eva. The door of the house was shut. The rain fell all night.")),
            "We@0 met@1 Aoife.@2 [+The door of the house was shut.] The@10 rain@11 fell@12 all@13 night.@14");
}

TEST(Aligning, TellsAnotherSentenceFromAMisheardOneByTheRecognisersDoubt) {
  const std::string script =
      "It was late in the evening. Quick brown foxes jump over lazy dogs daily. We all went home together.";
  const std::string heard =
      "It was late in the evening. Nine thin white mice ate rice within the tent. We all went home together.";
  EXPECT_THAT(align(script, heard).warnings, ElementsAre(HasSubstr("not said"), HasSubstr("not in the text")));
  EXPECT_THAT(align(script, heard, 0.4F).warnings, IsEmpty());
}

TEST(Aligning, TakesTheLastTake) {
  EXPECT_EQ(outline(align("It rained. We walked home slowly. Night fell.",
                          "It rained. We walked home slowly. We walked home slowly. Night fell.")),
            "It@0 rained.@1 [+We walked home slowly.] We@6 walked@7 home@8 slowly.@9 Night@10 fell.@11");
}

TEST(Aligning, RefusesAnUnrelatedTextButNotAMisheardWord) {
  EXPECT_THROW(align("Preheat the oven, and then whisk the eggs with the sugar until they are pale.",
                     "The committee will meet on the first of the month to discuss its budget."),
               ScriptMismatch);
  EXPECT_THROW(align_script(read_plain_script("Hello."), {}, {0, 1}, {}), ScriptMismatch);
  EXPECT_THAT(align("Siobhan", "Chevron", 0.5F).warnings, ElementsAre(HasSubstr("doubtful")));
}

TEST(Aligning, KeepsTheScriptsSpeakersOrTakesThoseHeard) {
  std::vector<Segment> heard = heard_as("good morning to you and thanks for coming. I have nothing more to say.");
  heard.push_back({.words = {heard[0].words.begin() + 4, heard[0].words.end()}, .speaker = 0});
  heard[0].words.resize(4);
  heard[0].speaker = 1;
  const auto speakers = [&](std::string_view text) {
    std::vector<std::string> labelled;
    for (const Segment& segment : align(read_plain_script(text), heard).segments)
      labelled.push_back(fmt::format("{}{}:{}", segment.speaker.value_or(-1), segment.speaker_name, segment.text));
    return labelled;
  };
  EXPECT_THAT(speakers("Good morning to you and thanks for coming."),
              ElementsAre("1: Good morning to you", "0: and thanks for coming.", "0: I have nothing more to say."));
  EXPECT_THAT(
      speakers("Ada: Good morning to you\nBob: and thanks for coming."),
      ElementsAre("0Ada: Good morning to you", "1Bob: and thanks for coming.", "1Bob: I have nothing more to say."));
}

TEST(Aligning, TimesCuesAgainWhateverTheirOldTimes) {
  std::string pause;
  for (int i = 0; i < 36; ++i) pause += "_ ";
  const Script script{.segments = {{.start = 100, .end = 101, .text = " Good evening,\nladies. Hello."},
                                   {.start = 110, .end = 112, .text = " [music]"},
                                   {.start = 120, .end = 121, .text = " Please sit down."},
                                   {.start = 121, .end = 122, .text = " These words were cut from the film."},
                                   {.start = 122, .end = 123, .text = " Thank you all."}},
                      .has_cues = true};
  const std::vector<Segment> cues =
      align(script, heard_as("good evening ladies hello " + pause + "please sit down thank you all")).segments;
  ASSERT_EQ(cues.size(), 5);
  EXPECT_EQ(cues[0].start, 0);
  EXPECT_EQ(std::pair(cues[1].start, cues[1].end), std::pair(5.0, 7.0));
  EXPECT_EQ(cues[2].start, 10);
  EXPECT_EQ(cues[3].mismatch, Mismatch::not_said);
  EXPECT_EQ(cues[4].start, 10.75);
  for (std::size_t i = 0; i < cues.size(); ++i)
    EXPECT_TRUE(cues[i].start < cues[i].end && (i == 0 || cues[i - 1].end <= cues[i].start)) << i;
}

// Sentences of made-up words, some of them far more common than others, and a careless hearing of them.
class Book {
 public:
  explicit Book(int seed) : random_(seed) {
    for (std::string& word : vocabulary_) {
      for (int letters = random_int(random_, 2, 8); letters > 0; --letters)
        word += "eeettaaooiinnsshhrrdlcumwfgypb"[random_int(random_, 0, 29)];
    }
  }

  std::vector<std::string> paragraph() {
    std::vector<std::string> words;
    for (int sentences = random_int(random_, 2, 5); sentences > 0; --sentences) {
      for (int count = random_int(random_, 5, 20); count > 0; --count) words.push_back(word());
      words.back() += '.';
    }
    return words;
  }

  // An eighth of the words are changed or dropped.
  void add(const std::vector<std::string>& words, bool is_written, bool is_said) {
    for (const std::string& written : words) {
      const int fate = random_int(random_, 0, 23);
      if (is_written) script += written + ' ', times.push_back(is_said ? said_ * kStep : -1);
      if (is_said) heard += (fate == 0 ? "_" : fate < 3 ? word() : written) + ' ', ++said_;
    }
    script += "\n\n";
    if (is_said) heard += "_ _ _ ", said_ += 3;
  }

  // The share of the script's words that are on time, or are rightly marked as not said.
  double share_right(const AlignedScript& aligned) const {
    double right = 0;
    for (auto time = times.begin(); const Segment& segment : aligned.segments) {
      if (segment.mismatch == Mismatch::not_in_text) continue;
      for (const Word& word : segment.words) {
        right += segment.mismatch == Mismatch::not_said ? *time < 0 : std::abs(word.start - *time) <= kStep;
        ++time;
      }
    }
    return right / static_cast<double>(times.size());
  }

  std::string script, heard;
  std::vector<double> times;  // Negative for a word that was not said.

 private:
  const std::string& word() {
    return vocabulary_[random_int(random_, 0, random_int(random_, 0, random_int(random_, 0, 1999)))];
  }

  std::mt19937 random_;
  std::array<std::string, 2000> vocabulary_;
  int said_ = 0;
};

TEST(Aligning, FindsEachMissingPassageOfABookAndNoOther) {
  for (int seed = 0; seed < 4; ++seed) {
    Book book(seed);
    for (int i = 0; i < 150; ++i) {
      const bool is_replaced = i >= 100 && i < 115;
      book.add(book.paragraph(), i != 0 && i != 50, i != 20 && i != 149 && !is_replaced);
      if (is_replaced) book.add(book.paragraph(), false, true);
    }
    const AlignedScript aligned = align(book.script, book.heard, 0.8F);
    EXPECT_GT(book.share_right(aligned), 0.99) << seed;
    EXPECT_THAT(aligned.warnings, testing::SizeIs(6)) << seed;
  }
}

TEST(Aligning, FollowsATextThatRepeats) {
  for (const int period : {1, 20}) {
    Book book(period);
    std::vector<std::vector<std::string>> verses(period);
    std::ranges::generate(verses, [&] { return book.paragraph(); });
    for (int i = 0; i < 400; ++i) book.add(verses[i % period], true, true);
    EXPECT_GT(book.share_right(align(book.script, book.heard, 0.8F)), 0.99) << period;
  }
}

TEST(Aligning, FindsAParagraphInALongRecordingAndTheReverse) {
  for (const bool is_all_said : {false, true}) {
    Book book(3);
    for (int i = 0; i < 1000; ++i) book.add(book.paragraph(), !is_all_said || i == 700, is_all_said || i == 700);
    const AlignedScript aligned = align(book.script, book.heard, 0.8F);
    EXPECT_GT(book.share_right(aligned), is_all_said ? 0.9 : 0.9999);
    EXPECT_THAT(aligned.warnings, testing::SizeIs(2));
  }
}

}  // namespace
}  // namespace myna::test
