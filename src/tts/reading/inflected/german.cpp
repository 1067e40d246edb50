#include <utility>

#include "tts/reading/icu.h"
#include "tts/reading/inflected/inflected.h"
#include "tts/reading/numerals.h"

namespace myna::reading::inflected {
namespace {

constexpr std::string_view kDativePrepositions = "ab an aus bei in mit nach seit von vor zu unter";
constexpr std::string_view kAccusativePrepositions = "für um durch gegen ohne über";

bool is_feminine(std::string_view noun) {
  static const Pattern kFeminine(
      R"((?i)(?:e|ung|heit|keit|schaft|ion|tät|in|ei|ik|ur|nacht|person|stadt|frau|zahl|uhr|mark|tür|zeit|hand|antwort|million)$)");
  static const Pattern kOthers(
      R"(^(?:Name|Junge|Kunde|Käse|Auge|Ende|Gebäude|Termin|Ei|Byte|\pL+byte|\pL*[Ss]tein|Schein|Verein)$)");
  return kFeminine.occurs_in(noun) && !kOthers.occurs_in(noun);
}

bool is_masculine(std::string_view noun) {
  static const Pattern kMasculine(
      R"((?i)(?:tag|monat|euro|dollar|cent|franken|meter|liter|punkt|mann|platz|termin|löffel|apfel|hund)$)");
  return kMasculine.occurs_in(noun);
}

// Only a final one agrees. German writes its nouns with a capital.
std::string_view form_before(const Match& m, std::string_view noun) {
  static const Pattern kNoun(R"(^\p{Lu})"), kOne(R"(^\D*(?:[\d.]*0)?1(?:[.,]\d\d)?(?![\d.,]?\d))");
  if (!kNoun.occurs_in(noun) || !kOne.occurs_in(m[0])) return "numbering";
  if (m.follows(kDativePrepositions)) return is_feminine(noun) ? "cardinal-r" : "cardinal-m";
  if (is_feminine(noun)) return "cardinal-feminine";
  const bool is_object =
      m.follows(kAccusativePrepositions) || m.follows("kostet kostete dauert dauerte habe hat haben");
  return is_object && is_masculine(noun) ? "cardinal-n" : "cardinal-masculine";
}

const Vocabulary& german() {
  static const Vocabulary words{
      .comma = "Komma",
      .point = "Punkt",
      .minus = "minus",
      .to = "bis",
      .currencies = Glossary("€=Euro|EUR=Euro|Euro=Euro|$=Dollar|USD=US-Dollar|£=Pfund|GBP=Pfund|CHF=Franken|¥=Yen"),
      .hundredths = Glossary("€=Cent|EUR=Cent|Euro=Cent|$=Cent|USD=Cent|£=Penny/Pence|GBP=Penny/Pence|CHF=Rappen"),
      .scales = Glossary("Mio.=Million/Millionen|Mio=Million/Millionen|Million=Million/Millionen|"
                         "Millionen=Million/Millionen|Mrd.=Milliarde/Milliarden|Mrd=Milliarde/Milliarden|"
                         "Milliarde=Milliarde/Milliarden|Milliarden=Milliarde/Milliarden"),
      .units = Glossary(
          "%=Prozent|°=Grad|°C=Grad Celsius|°F=Grad Fahrenheit|mm=Millimeter|cm=Zentimeter|m=Meter|"
          "km=Kilometer|m^2=Quadratmeter|km^2=Quadratkilometer|m^3=Kubikmeter|km/h=Kilometer pro Stunde|"
          "mg=Milligramm|g=Gramm|kg=Kilogramm|t=Tonne/Tonnen|ml=Milliliter|l=Liter|s=Sekunde/Sekunden|"
          "min=Minute/Minuten|Min.=Minute/Minuten|h=Stunde/Stunden|Std.=Stunde/Stunden|W=Watt|kW=Kilowatt|"
          "kWh=Kilowattstunde/Kilowattstunden|V=Volt|MB=Megabyte|GB=Gigabyte|TB=Terabyte|EL=Esslöffel|TL=Teelöffel"),
      .signs = Glossary("<=kleiner als|>=größer als|≤=kleiner oder gleich|<==kleiner oder gleich|≥=größer oder gleich|"
                        ">==größer oder gleich|==gleich|≠=ungleich|!==ungleich|+=plus|−=minus|±=plus minus|×=mal|"
                        "÷=geteilt durch|^=hoch|%=Prozent|&=und|§=Paragraf|€=Euro|z. B.=zum Beispiel|z.B.=zum Beispiel|"
                        "d. h.=das heißt|d.h.=das heißt|"
                        "bzw.=beziehungsweise|Nr.=Nummer|Abs.=Absatz|Tel.=Telefon|Dr.=Doktor|Prof.=Professor"),
      .fractions = Glossary("1/2=ein halb|1/3=ein Drittel|2/3=zwei Drittel|1/4=ein Viertel|3/4=drei Viertel"),
      .months = {"Januar", "Februar", "März", "April", "Mai", "Juni", "Juli", "August", "September", "Oktober",
                 "November", "Dezember"},
      .form_before = form_before};
  return words;
}

// The word before an ordinal decides its ending.
std::string ordinal(const Match& m, std::int64_t number) {
  static const Pattern kDativeFeminine(R"((?i)\b(?:in|an|auf|bei|mit|nach|seit|von|vor|aus|zu) der $)");
  const bool is_oblique =
      m.follows("am im vom zum zur beim dem den des ab bis seit und einem einen einer seinem seinen ihrem ihren") ||
      kDativeFeminine.occurs_in(m.before());
  const bool has_article = m.follows("der die das ins eine seine ihre");
  return spell_number("de", number, is_oblique ? "ordinal-n" : has_article ? "ordinal" : "ordinal-r");
}

// The numeral after a ruler's name.
Words ruler(const Match& m) {
  const std::optional<int> value = roman_value(m[1]);
  const bool is_woman = m.follows("elisabeth elizabeth katharina maria margrethe isabella");
  return value ? Words((is_woman ? "die " : "der ") + spell_number("de", *value, "ordinal")) : std::nullopt;
}

std::string year(std::int64_t number) { return spell_number("de", number, "numbering-year"); }

// The day, the month and any year.
Words date(const Match& m) {
  if (!is_date(m.integer(1), m.integer(2))) return std::nullopt;
  const bool has_year = m.has(3) && m[3] != kNoYear;
  return join_words(
             {ordinal(m, m.integer(1)), german().months.at(m.integer(2) - 1), has_year ? year(m.integer(3)) : ""}) +
         m.final_stop();
}

// The hour and any minutes.
Words clock_time(const Match& m) {
  if (m.integer(1) > 24) return std::nullopt;
  return join_words({m.integer(1) == 1 ? "ein" : spell_number("de", m.integer(1)), "Uhr",
                     m.integer(2) == 0 ? "" : spell_number("de", m.integer(2))});
}

}  // namespace

std::string read_german(std::string text, const Language& language) {
  static const Rules rules(
      terms(german()),
      {
          {R"(\b(?:ca\.|usw\.))",
           [](const Match& m) { return (m[0] == "ca." ? "circa" : "und so weiter") + m.final_stop(); }},
          {R"((?:\d\.|:\d\d)\K ?[-–] ?(?=\d\d?[.:])|\b1\d{3}\K[-–](?=\d{4}\b)|\d\K ?[-–] ?(?=\d\d? Uhr))", " bis "},
          {R"((?<![\d.,:])(\d\d?)(?:[:.]([0-5]\d))? Uhr\b)", clock_time},
          {R"((?<![\d.,:])(\d\d?):([0-5]\d)(?::00)?(?![\d:]))", clock_time},
          {R"((?<![\d.])(\d\d?)\.(\d\d?)\.(\d{4}|\d\d\b)?(?!\.?\d))", date},
          {R"((?<![\d.,])(\d{1,3})\.(?= (?:<month>|(?:bis|und) (?:zum )?\d\d?\.)))",
           [](const Match& m) { return ordinal(m, m.integer(1)); }},
          {R"((?i:\b(?:der|die|das|den|dem|des|am|im|vom|zum|zur|beim|ins|(?:s?ein|ihr)e[mn]?)) \K(\d{1,3})\.(?= \pL))",
           [](const Match& m) { return ordinal(m, m.integer(1)); }},
          {R"(\b(1[1-9]\d0)(er)(n?)\b|\b(\d0)(er)(n?)\b)",
           [](const Match& m) { return year(m.integer(1) + m.integer(4)) + "er" + m[3] + m[6]; }},
          // A number before a noun or a unit counts it.
          {R"((?<![\d.,]|\p{Sc}|\p{Sc} )1[1-9]\d\d(?![.,]?\d| ?[\p{Lu}\p{Sc}%]| ?(?:k?[mg]|ml)\b))",
           [](const Match& m) { return year(m.integer(0)); }},
          {R"((?<![\d/]|\d )1/2(?= (\p{Lu}\pL+)))",
           [](const Match& m) {
             return is_feminine(m[1]) ? "eine halbe" : is_masculine(m[1]) ? "ein halber" : "ein halbes";
           }},
          {R"(\p{Lu}\p{Ll}+ \K([IVX]{2,})\.(?= \p{Ll}))", ruler},
          {R"(\d\K:(?=\d))", " zu "},
      });
  static const Rules amounts = amount_rules(german());
  return amounts.apply(rules.apply(iso_date_rules().apply(std::move(text)), language), language);
}

}  // namespace myna::reading::inflected
