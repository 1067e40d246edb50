#include "asr/output/articles.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <string>

namespace myna {
namespace {

struct Articles {
  std::string_view language;
  std::u32string_view words;  // In lower case, each with a space on both sides.
};

// Languages that have no articles, or join them to the noun as Arabic and Romanian's definite ones do, need no entry.
constexpr auto kArticles = std::to_array<Articles>({
    {"en", U" a an the "},
    {"de", U" der die das den dem des ein eine einen einem einer eines am ans beim im ins vom zum zur "},
    {"nl", U" de het een "},
    {"af", U" die 'n "},
    {"sv", U" en ett "},
    {"da", U" en et "},
    {"no", U" en ei et "},
    {"nn", U" ein ei eit "},
    {"fr", U" le la les l' un une des du au aux "},
    {"es", U" el la los las lo un una unos unas al del "},
    {"ca", U" el la els les l' un una uns unes al als del dels pel pels "},
    {"pt", U" o a os as um uma uns umas ao aos à às do da dos das no na nos nas pelo pela pelos pelas num numa "},
    {"it",
     U" il lo la i gli le l' un uno una un' del dello della dei degli delle al allo alla ai agli alle dal dallo dalla "
     U"dai dagli dalle nel nello nella nei negli nelle sul sullo sulla sui sugli sulle "},
    {"ro", U" un o unui unei unor niște "},
    {"el",
     U" ο η το οι τα τον την τη τους τις του της των ένας ένα έναν ενός μια μία μιας στο στον στη στην στα στους "
     U"στις "},
    {"hu", U" a az egy "},
    {"tr", U" bir "},
});

constexpr std::u32string_view kMarksBeforeAWord = U"\"([‘“„«¿¡";

}  // namespace

bool is_article(std::u32string_view word, std::string_view language) {
  word.remove_prefix(std::min(word.find_first_not_of(kMarksBeforeAWord), word.size()));
  std::u32string spaced(1, U' ');
  for (const char32_t letter : word) spaced += static_cast<char32_t>(utf8proc_tolower(static_cast<int>(letter)));
  spaced += U' ';
  // English always counts, because a translated segment carries the language that was spoken.
  return std::ranges::any_of(kArticles, [&](const Articles& articles) {
    return (articles.language == language || articles.language == "en") &&
           articles.words.find(spaced) != std::u32string_view::npos;
  });
}

}  // namespace myna
