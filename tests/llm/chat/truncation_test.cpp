#include "llm/chat/truncation.h"

#include <nlohmann/json.hpp>
#include <random>
#include <set>

#include "support/files.h"

namespace myna::test {
namespace {

using Messages = nlohmann::ordered_json;

// A message for each letter: system, user, assistant, assistant's call or tool. Each is named by its place.
Messages history_of(std::string_view roles) {
  const std::map<char, const char*> names{
      {'s', "system"}, {'u', "user"}, {'a', "assistant"}, {'c', "assistant"}, {'t', "tool"}};
  Messages messages = Messages::array();
  for (const char role : roles) {
    messages.push_back({{"role", names.at(role)}, {"place", messages.size()}});
    if (role == 'c') messages.back()["tool_calls"] = {"call"};
  }
  return messages;
}

// Each message is one token long.
std::vector<int> places_kept(std::string_view roles, int most) {
  std::vector<int> places;
  const auto length_of = [](const Messages& messages) { return static_cast<int>(messages.size()); };
  for (const Messages& message : newest_messages(history_of(roles), most, length_of))
    places.push_back(message["place"]);
  return places;
}

TEST(Truncation, KeepsSystemMessagesAndWholeTurns) {
  using testing::ElementsAre;
  EXPECT_THAT(places_kept("suau", 4), ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(places_kept("suasuau", 5), ElementsAre(0, 3, 4, 5, 6));
  EXPECT_THAT(places_kept("suctau", 5), ElementsAre(0, 5));
  EXPECT_THAT(places_kept("ucutau", 5), ElementsAre(5));  // The user spoke between the call and its result.
  EXPECT_THAT(places_kept("suctcttct", 5), ElementsAre(0, 1, 7, 8));
  EXPECT_THAT(places_kept("suaucta", 1), ElementsAre(0, 3, 4, 5, 6));  // Too long, but the least that can be answered.
  EXPECT_THAT(places_kept("sa", 1), ElementsAre(0, 1));
}

TEST(Truncation, NeverPartsACallFromItsResult) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    std::string roles = "s";
    while (roles.size() < 30) roles += std::array{"ua", "ucta", "ucttcta", "ucuta"}[random() % 4];
    roles += random() % 2 == 0 ? "u" : "uctct";
    const int most = 4 + static_cast<int>(random() % 25);
    const std::vector<int> places = places_kept(roles, most);
    const std::set<int> kept(places.begin(), places.end());
    ASSERT_LE(std::ssize(places), most);
    ASSERT_TRUE(places[0] == 0 && roles[places[1]] == 'u' && places.back() + 1 == std::ssize(roles));
    for (int place = 0; place < std::ssize(roles); ++place) {
      if (roles[place] != 't') continue;
      ASSERT_EQ(kept.contains(place), kept.contains(static_cast<int>(roles.rfind('c', place)))) << roles;
    }
  }
}

// The client sends every message each time, and only a prompt that begins as the last one did is cached.
TEST(Truncation, SeldomMovesTheStartOfAGrowingConversation) {
  constexpr int kMost = 41;
  std::string roles = "su";
  std::set<int> starts;
  for (int turn = 0; turn < 120; ++turn, roles += "au") {
    const std::vector<int> places = places_kept(roles, kMost);
    starts.insert(places[1]);
    ASSERT_GE(std::ssize(places), std::min<int>(kMost / 2, roles.size()));
  }
  EXPECT_LE(starts.size(), 14);  // Dropping no more than need be would move it 100 times.
}

TEST(Truncation, MeasuresOnlyPromptsNearTheEnd) {
  for (const int cuts : {1, 2, 7, 100'000}) {
    for (const int most : {0, 1, 5, 6, 50}) {
      int longest = 0;
      const int cut = first_cut_within(cuts, most, [&](int from) {
        longest = std::max(longest, cuts - from);
        return cuts - from;
      });
      EXPECT_EQ(cut, std::clamp(cuts - most, 0, cuts - 1));
      EXPECT_LE(longest, 2 * most + 2);
    }
  }
}

}  // namespace
}  // namespace myna::test
