#include "text/sampling/ngram_drafter.h"

#include <random>

#include "support/files.h"

namespace myna::test {
namespace {

TEST(NgramDrafter, ContinuesALongestMatch) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 100; ++trial) {
    NgramDrafter drafter;
    std::vector<int> text;
    for (int size = 1; size < 80; ++size) {
      text.push_back(static_cast<int>(random() % (1 + trial % 5)));
      drafter.append(text.back());
      int longest = 0;
      std::vector<int> followers;
      for (int end = 1; end < size; ++end) {
        int length = 0;
        while (length < end && text[end - length - 1] == text[size - length - 1]) ++length;
        if (length > longest) followers.clear();
        longest = std::max(longest, length);
        if (length == longest) followers.push_back(text[end]);
      }
      ASSERT_EQ(drafter.match_length(), longest);
      ASSERT_EQ(drafter.draft(3).size(), longest > 0 ? 3 : 0);
      if (longest > 0) {
        ASSERT_THAT(followers, testing::Contains(drafter.draft(1)[0]));
      }
    }
  }
}

TEST(NgramDrafter, PrefersTheRecentOccurrenceAndRunsOnIntoItself) {
  NgramDrafter drafter;
  for (const int token : {1, 2, 3, 1, 4, 5, 1}) drafter.append(token);
  const std::span<const int> draft = drafter.draft(5);
  EXPECT_THAT(std::vector(draft.begin(), draft.end()), testing::ElementsAre(4, 5, 1, 4, 5));
}

}  // namespace
}  // namespace myna::test
