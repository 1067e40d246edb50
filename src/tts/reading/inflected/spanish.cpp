#include <utility>

#include "tts/reading/icu.h"
#include "tts/reading/inflected/inflected.h"
#include "tts/reading/numerals.h"

namespace myna::reading::inflected {
namespace {

// By its ending, which tells the gender of most nouns, or as one of the common ones that break that rule.
bool is_feminine(std::string_view noun) {
  static const Pattern kFeminine(
      R"(^(?:vez|veces|(?:mujer|flor|imagen|imágen|ley|red|luz)(?:es)?|(?:noche|tarde|calle|clase|parte|frase|llave|)"
      R"(fuente|mano|foto|moto|serie|especie|libra esterlina)s?|\pL+(?:as?|[cs]ión|[cs]iones|dad|dades|tad|tades|tud|tudes))$)");
  static const Pattern kMasculine(
      R"(^(?:día|mapa|planeta|problema|programa|sistema|tema|idioma|clima|poema|\pL+grama|\pL+ista|atleta|poeta)s?$)");
  return kFeminine.occurs_in(noun) && !kMasculine.occurs_in(noun);
}

// "Uno" loses its o before a noun, and the hundreds agree too. A year counts nothing, whatever follows it.
std::string_view form_before(const Match& m, std::string_view noun) {
  constexpr std::string_view kOtherWords =
      "a al como con contra cuando de del desde el en entre era es está estaba fue había hacia hasta la las los más "
      "menos mientras no o para pero por que se sin sobre son su sus una unas y ya";
  const bool is_label = m.follows("año número página capítulo") ||
                        (m[0].size() == 4 && m.follows("en de desde hasta") && !noun.ends_with('s'));
  if (noun.empty() || is_among(noun, kOtherWords) || is_label) return "numbering";
  return is_feminine(noun) ? "cardinal-feminine" : "cardinal-masculine";
}

const Vocabulary& spanish() {
  static const Vocabulary words{
      .comma = "coma",
      .point = "punto",
      .minus = "menos",
      .to = "a",
      .of = "de",
      .currencies = Glossary("€=euro/euros|EUR=euro/euros|euros=euro/euros|$=dólar/dólares|US$=dólar/dólares|"
                             "USD=dólar/dólares|£=libra/libras|MXN=peso/pesos|pesos=peso/pesos|¥=yen/yenes"),
      .hundredths = Glossary("€=céntimo/céntimos|EUR=céntimo/céntimos|euros=céntimo/céntimos|$=centavo/centavos|"
                             "US$=centavo/centavos|USD=centavo/centavos|£=penique/peniques|MXN=centavo/centavos|"
                             "pesos=centavo/centavos"),
      .scales = Glossary("M=millón/millones|millón=millón/millones|millones=millón/millones|billones=billón/billones"),
      .units = Glossary("%=por ciento|°=grado/grados|°C=grado Celsius/grados Celsius|ºC=grado Celsius/grados Celsius|"
                        "mm=milímetro/milímetros|cm=centímetro/centímetros|m=metro/metros|km=kilómetro/kilómetros|"
                        "m^2=metro cuadrado/metros cuadrados|km^2=kilómetro cuadrado/kilómetros cuadrados|"
                        "m^3=metro cúbico/metros cúbicos|km/h=kilómetro por hora/kilómetros por hora|"
                        "mg=miligramo/miligramos|g=gramo/gramos|kg=kilogramo/kilogramos|t=tonelada/toneladas|"
                        "ml=mililitro/mililitros|l=litro/litros|L=litro/litros|s=segundo/segundos|min=minuto/minutos|"
                        "h=hora/horas|W=vatio/vatios|kW=kilovatio/kilovatios|kWh=kilovatio hora/kilovatios hora|"
                        "MB=megabyte/megabytes|GB=gigabyte/gigabytes"),
      .signs = Glossary("<=menor que|>=mayor que|≤=menor o igual que|<==menor o igual que|≥=mayor o igual que|"
                        ">==mayor o igual que|==igual a|≠=distinto de|!==distinto de|+=más|−=menos|±=más o menos|×=por|"
                        "÷=entre|^=elevado a|%=por ciento|&=y|§=párrafo|€=euros|Sr.=señor|Sra.=señora|Srta.=señorita|"
                        "Dr.=doctor|Dra.=doctora"),
      .fractions = Glossary("1/2=un medio|1/3=un tercio|2/3=dos tercios|1/4=un cuarto|3/4=tres cuartos"),
      .months = {"enero", "febrero", "marzo", "abril", "mayo", "junio", "julio", "agosto", "septiembre", "octubre",
                 "noviembre", "diciembre"},
      .form_before = form_before};
  return words;
}

bool is_american(const Language& language) { return !language.region.empty() && language.region != "es"; }

std::string day(const Match& m, std::int64_t number) {
  return number == 1 && is_american(m.language) ? "primero" : spell_number("es", number);
}

// The day, a separator, the month and the year.
Words date(const Match& m) {
  if (!is_date(m.integer(1), m.integer(3))) return std::nullopt;
  const std::string words = join_words({day(m, m.integer(1)), "de", spanish().months.at(m.integer(3) - 1)});
  return m[4] == kNoYear ? words : join_words({words, "de", spell_number("es", m.integer(4))});
}

// The hour, the minutes, any "h", and the a of "a. m." or the p of "p. m.".
Words clock_time(const Match& m) {
  const std::int64_t hour = m.integer(1), minute = m.integer(2);
  const std::string_view half = !m.has(4)       ? ""
                                : m[4] == "a"   ? "de la mañana"
                                : hour % 12 < 8 ? "de la tarde"
                                                : "de la noche";
  const std::string_view on_the_hour = m.has(4) ? "" : m.has(3) || hour > 12 || hour == 0 ? "horas" : "en punto";
  const std::string past = minute == 0 ? std::string(on_the_hour) : "y " + spell_number("es", minute);
  return join_words({spell_number("es", hour, "cardinal-feminine"), past, half}) + (m.has(4) ? m.final_stop() : "");
}

// The number and its ending.
Words ordinal(const Match& m) {
  const bool precedes_noun = !m.next_word().empty() && !m.precedes("de del en y a");
  const char* form = m[2] == "ª"                     ? "ordinal-feminine"
                     : m[2] == "er" || precedes_noun ? "ordinal-masculine-adjective"
                                                     : "ordinal-masculine";
  return spell_number("es", m.integer(1), form);
}

}  // namespace

std::string read_spanish(std::string text, const Language& language) {
  static const Rules rules(
      terms(spanish()),
      {
          {R"(\b[nN]\.?[°º] ?(?=\d))", "número "},
          {R"((?<!US)\$ ?(<number>)(?: pesos| MXN)?(?![\d.,]*\d| ?USD| mil| dólares))",
           [](const Match& m) {
             return is_among(m.language.region, "mx ar co cl uy") || m[0].ends_with('s') || m[0].ends_with('N')
                        ? Words(m[1] + " pesos")
                        : std::nullopt;
           }},
          {R"((?<![\d.,/])(\d\d?)([/.-])(\d\d?)\2(\d{4}|(?<=/)\d\d)\b)", date},
          {R"(\b(\d\d?)(?= de <month>\b))", [](const Match& m) { return day(m, m.integer(1)); }},
          {R"((?<![\d.,:])([01]?\d|2[0-4])(?::([0-5]\d)(?::00)?|(?= ?[ap]\. ?m\.))( ?h(?:oras|rs)?\b)?(?: ?([ap])\.? ?m\b\.?)?(?![\d:]))",
           clock_time},
          {R"((?<![\d/]|\d )1/2(?= (\pL+)))", [](const Match& m) { return is_feminine(m[1]) ? "media" : "medio"; }},
          {R"(\b(?:Felipe|Carlos|Fernando|Alfonso|Enrique|Pablo|Luis) \K(?:I{1,3}|I?[VX]|VI{1,3})\b)",
           [](const Match& m) { return spell_number("es", roman_value(m[0]).value(), "ordinal-masculine"); }},
          {R"(\bla \K1\b(?![.,]\d))", "una"},
          {R"(\b(\d{1,3})\.?(º(?!C)|ª|er\b))", ordinal},
          {R"(\b(?:[Ss]iglo|[Cc]apítulo|[Tt]omo) \K[IVX]+\b)",
           [](const Match& m) {
             return roman_value(m[0]) ? Words(spell_number("es", *roman_value(m[0]))) : std::nullopt;
           }},
      });
  static const Rules amounts = amount_rules(spanish());
  return amounts.apply(rules.apply(iso_date_rules().apply(std::move(text)), language), language);
}

}  // namespace myna::reading::inflected
