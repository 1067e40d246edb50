#include "core/ascii.h"
#include "tts/reading/english/english.h"
#include "tts/reading/numerals.h"

namespace myna::reading::english {
namespace {

// Within an address every sign is said, since the listener may want to type it.
std::string spelled_out(const Match& match, const std::string& address) {
  static const Glossary kSigns(
      R"(.=dot|/=slash|\=backslash|-=dash|_=underscore|@=at|:=colon|?=question mark|==equals|&=and|#=hash|%=percent|)"
      R"(+=plus|~=tilde|*=star)");
  // A phonemizer would try to say these as words.
  static const Glossary kLetters("www=W W W|io=I O|ai=A I|edu=E D U|eu=E U|ca=C A|de=D E|au=A U|py=P Y|api=API");
  static const Rules kParts({{"sign", kSigns.pattern()}, {"letters", kLetters.pattern()}},
                            {{R"((?<!\pL)<letters>(?!\pL))", [](const Match& m) { return kLetters.at(m[0]); }},
                             {"<sign>", [](const Match& m) { return kSigns.at(m[0]); }},
                             {R"(\d{1,4}+(?<!\d{5})(?!\d)|(\d+))", [](const Match& m) {
                                return m[0].size() == 3 ? digit_by_digit(m.language, m[0]) : in_pairs(m.language, m[0]);
                              }}});
  return kParts.apply(address, match.language);
}

Words address(const Match& m) { return spelled_out(m, m[1]); }

// Sentences that lack their space, as in "the end.Then", are no name.
Words dotted_name(const Match& m) {
  static const Pattern kRunOn(R"(^\p{L}\p{Ll}*\.\p{Lu}\p{Ll}*$)");
  if (kRunOn.occurs_in(m[0]) || is_among(lower_case(m[0]), "ph.d b.sc m.sc ed.d")) return std::nullopt;
  return spelled_out(m, m[0]);
}

Words hexadecimal(const Match& m) {
  static const Rules kEach({},
                           {{"-", ", "},
                            {"[a-f]", [](const Match& letter) { return std::string(1, letter[0][0] - 'a' + 'A'); }},
                            {"[A-F]", "$0"},
                            {R"(\d)", [](const Match& digit) { return digit_by_digit(digit.language, digit[0]); }}});
  return join_words({m[1] == "#" ? "hash" : m.has(1) ? "hex" : "", kEach.apply(m[2], m.language)});
}

}  // namespace

const Rules& web_rules() {
  static const Rules rules(
      {{"host", R"([\w-]+(?:\.[\w-]+)+)"},
       {"rest",
        R"((?::\d+)?(?:[/?#][^\s<>"”)\]]*[^\s<>"”)\].,;:!?'/])?)"},  // A sentence's own marks are no part of it.
       {"domain", "com|org|net|edu|gov|mil|int|io|ai|co|uk|de|fr|es|eu|ca|au|us|dev|app|info|me|tv|ly|gg"},
       {"segment", R"([\w.*-]*[\w*])"}},
      {
          {R"(<((?:https?://|mailto:)[^\s<>]+|[^\s<>@]+@[^\s<>]+)>)", "$1"},
          {R"(\b(?:mailto:)?([\w.+%-]+@<host>))", address},
          {R"(\b(?:https://|(?=[a-z]{2,10}://))((?:[a-z]+://)?[\w@.-]*\w<rest>)/?)", address},
          {R"(\b(www\.<host><rest>|[\w-]+(?:\.[\w-]+)*\.<domain>\b(?![.-]\w)<rest>|localhost:\d+<rest>)/?)", address},
          {R"((?<![\w/)\]%°])((?:~|\.\.?)?/(?=[a-z.])<segment>(?:/<segment>)*/?|[A-Z]:\\[\w\\.-]*\w))", address},
          {R"(\b([a-z_][\w-]*(?:/[\w-]+)+\.[a-z]\w{0,4})\b)", address},
          {R"(\b(?:\pL[\w-]*\w|[a-z](?=\.[a-z]{3})|\d[\w-]*\pL|[\d-]{4,}(?=\.[a-z]{3}\b))(?:\.\pL\w*)+(?<!\.[ap]\.m|\.[ap]m)\b)",
           dotted_name},
          {R"((?<![\w.)\]"”'!?])(\.(?:[a-z]{2,}\d?|NET))\b)", address},
          {R"(\b(0x)([0-9A-Fa-f]+)\b)", hexadecimal},
          {R"((?<!\w)(#)(?=\d*[A-Fa-f])([0-9A-Fa-f]{6})\b)", hexadecimal},
          {R"(\b()([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?=(?:\d*[a-f]+\d){2})[0-9a-f]{7,})\b)", hexadecimal},
          {R"((?<!\w)#(?=\pL))", "hashtag"},
          {R"((?<![\w-])--(?=[a-z][\w-]+)(?<!\S--))", "dash dash"},
          {R"((?<=[\pL\d])_+(?=[\pL\d]))", " "},
      });
  return rules;
}

}  // namespace myna::reading::english
