#include "voice/small_words.h"

#include <algorithm>
#include <array>
#include <map>
#include <ranges>

#include "text/spoken_words.h"
#include "text/utf8.h"

namespace myna::voice {
namespace {

using Phrase = std::vector<std::string>;
using Phrases = std::vector<Phrase>;

// How recognisers spell coughs, sneezes, sighs and laughter, in any language.
constexpr std::string_view kNoises =
    "pfft,pft,pff,psst,ahem,achoo,atchoo,choo,ugh,argh,agh,urgh,phew,whew,oof,ooh,woo,whoo,ow,ew,tsk,brr,grr,ha,hah,"
    "heh,lol,xd,he he,he he he,bah,"
    "coughs,sneezes,laughs,laughter,chuckles,sighs,sniffs,clears throat,"
    "кхм,кхе,апчхи,ха,哈,咳,呵,ㅋ";

// The last few are a recogniser's names for sounds, but may also be a patient's whole answer.
constexpr std::string_view kMurmurs =
    "m,hm,mhm,uh,huh,um,uhm,ah,aha,oh,eh,er,erm,aw,ok,okay,kay,mkay,wow,whoa,cough,coughing,sneeze,laughing";

struct Vocabulary {
  std::string_view language, backchannels, stops;
};

// They are kept apart because languages disagree: "no" objects in English, and agrees in Polish.
constexpr auto kVocabularies = std::to_array<Vocabulary>({
    {"en",
     "yeah,yea,yah,ya,yes,yep,yup,right,alright,all right,sure,i see,i know,got it,gotcha,cool,nice,good,great,true,"
     "exactly,indeed,of course,interesting,that's right,that's true,makes sense,go on,thanks,thank you",
     "stop,wait,no,hold on,hang on,sorry,pause,enough,quiet,cancel,shut up,excuse me"},
    {"de", "ja,jo,jep,genau,gut,klar,alles klar,stimmt,richtig,ach,ach so,achso,verstehe,äh,ähm,danke",
     "stopp,halt,warte,warten,moment,nein"},
    {"es", "sí,si,ya,vale,claro,ajá,bueno,bien,entiendo,exacto,de acuerdo,gracias", "para,espera,espere,alto,basta,no"},
    {"fr", "oui,ouais,d'accord,bien,bon,voilà,je vois,c'est ça,exactement,euh,merci",
     "arrête,arrêtez,attends,attendez,non"},
    {"it", "sì,si,già,certo,va bene,bene,esatto,capisco,ehm,grazie", "ferma,fermati,aspetta,basta,no"},
    {"pt", "sim,é,tá,pois,certo,claro,entendi,isso,uhum,aham,obrigado,obrigada", "para,pare,espera,espere,chega,não"},
    {"nl", "ja,oké,precies,goed,klopt,juist,inderdaad,bedankt", "wacht,nee"},
    {"sv", "ja,jo,jaha,okej,precis,visst,just det,tack", "stopp,vänta,sluta,nej"},
    {"pl", "tak,no,dobrze,dobra,jasne,okej,rozumiem,dziękuję", "czekaj,poczekaj,przestań,nie"},
    {"cs", "ano,jo,no,jasně,dobře,rozumím,děkuji", "počkej,přestaň,dost,ne"},
    {"ru", "да,ага,угу,так,ну,м,хм,э,а,хорошо,понятно,ясно,ладно,окей,спасибо", "стоп,стой,подожди,погоди,хватит,нет"},
    {"uk", "так,ага,угу,ну,м,хм,добре,зрозуміло,ясно,дякую", "стоп,стій,зачекай,досить,ні"},
    {"tr", "evet,tamam,hı,peki,anladım,tabii", "dur,bekle,hayır"},
    {"ar", "نعم,أيوه,ايوه,آه,طيب,تمام,حسنا,صح", "توقف,انتظر,لحظة,لا"},
    {"hi", "हाँ,हां,जी,अच्छा,ठीक है,हम्म", "रुको,रुकिए,बस,नहीं"},
    {"ja", "はい,うん,ええ,そう,そうですね,そうですか,そうだね,なるほど,へえ,へー,ふーん,うーん,あ,ん",
     "待って,まって,止めて,やめて,ストップ,いいえ"},
    {"ko", "네,예,응,어,음,아,그래,그래요,맞아,맞아요,그렇구나", "잠깐,잠깐만,잠시만요,그만,멈춰,아니,아니요"},
    {"zh", "嗯,哼,哦,啊,呃,对,對,是,是的,好,好的,行,明白,没错,沒錯", "停,等等,等一下,不是,不对,不對"},
});

bool is_laughter(std::u32string letters) {
  letters.erase(std::ranges::unique(letters).begin(), letters.end());
  return letters.size() >= 4 && std::equal(letters.begin() + 2, letters.end(), letters.begin()) &&
         std::u32string_view(U"hjх").find(letters[0]) != std::u32string::npos;
}

// A sound may be drawn out, so "hmmm" is "hm" and "hahaha" is "ha". It is never cut short: "who" is not "whoo".
bool sounds_as(const std::string& word, const std::string& listed) {
  const std::u32string heard = code_points(word), wanted = code_points(listed);
  if (listed == "ha" && is_laughter(heard)) return true;
  std::size_t matched = 0;
  for (const char32_t letter : heard) {
    if (matched < wanted.size() && letter == wanted[matched]) {
      ++matched;
    } else if (matched == 0 || letter != wanted[matched - 1]) {
      return false;
    }
  }
  return matched == wanted.size();
}

Phrases phrases_of(std::initializer_list<std::string_view> lists) {
  Phrases phrases;
  for (const std::string_view list : lists) {
    for (const auto text : std::views::split(list, ',')) {
      Phrase phrase = spoken_words(std::string_view(text.begin(), text.end()));
      if (!phrase.empty()) phrases.push_back(std::move(phrase));
    }
  }
  return phrases;
}

struct Lexicon {
  Phrases small, stops;
};

// Speakers of any language say "yeah" and "stop", and recognisers fall back on English for a lone syllable.
const Lexicon& lexicon_of(std::string_view language) {
  static const auto lexicons = [] {
    std::map<std::string_view, Lexicon> all;
    for (const Vocabulary& own : kVocabularies) {
      all[own.language] = {phrases_of({kNoises, kMurmurs, kVocabularies[0].backchannels, own.backchannels}),
                           phrases_of({"stop", own.stops})};
    }
    return all;
  }();
  return lexicons.at(lexicons.contains(language) ? language : "en");
}

// The length of the longest phrase that the words start with, or that they are the start of if they are cut off.
std::size_t opening_length(std::span<const std::string> words, const Phrases& phrases, Ending ending) {
  std::size_t longest = 0;
  for (const Phrase& phrase : phrases) {
    const auto [word, wanted] = std::ranges::mismatch(words, phrase, sounds_as);
    if (wanted == phrase.end() || (word == words.end() && ending == Ending::cut_off))
      longest = std::max<std::size_t>(longest, word - words.begin());
  }
  return longest;
}

std::vector<std::string> without(std::span<const std::string> words, const Phrases& phrases, Ending ending) {
  std::vector<std::string> rest;
  for (std::size_t at = 0; at < words.size();) {
    const std::size_t length = opening_length(words.subspan(at), phrases, ending);
    if (length == 0) rest.push_back(words[at]);
    at += std::max<std::size_t>(length, 1);
  }
  return rest;
}

}  // namespace

bool is_only_noise(std::span<const std::string> words) {
  static const Phrases noises = phrases_of({kNoises});
  return without(words, noises, Ending::whole).empty();
}

std::vector<std::string> without_small_words(std::span<const std::string> words, std::string_view language,
                                             Ending ending) {
  return without(words, lexicon_of(language).small, ending);
}

bool asks_to_stop(std::span<const std::string> words, std::string_view language) {
  return without(words, lexicon_of(language).stops, Ending::whole).size() < words.size();
}

}  // namespace myna::voice
