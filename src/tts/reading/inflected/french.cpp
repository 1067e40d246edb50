#include <utility>

#include "tts/reading/icu.h"
#include "tts/reading/inflected/inflected.h"
#include "tts/reading/numerals.h"

namespace myna::reading::inflected {
namespace {

// By its ending, which tells the gender of most nouns, or as one of the common ones that break that rule.
bool is_feminine(std::string_view noun) {
  static const Pattern kFeminine(
      R"(^(?:fois|nuit|main|sœur|mer|part|loi|fin|peur|valeur|maison|saison|raison|chanson|leçon|fleur|couleur|erreur|eau|voix|dent|clé|page|image|plage|)"
      R"(livre sterling|chambre|lettre|fenêtre|table|pomme|femme|école|règle|\pL+(?:ion|té|ée|ie|ue|ure|ère|[cdlnstv]e))s?$)");
  static const Pattern kMasculine(
      R"(^(?:\pL*illion|avion|camion|lion|côté|été|comité|député|musée|lycée|article|siècle|exemple|modèle|vehicule|)"
      R"(véhicule|service|exercice|monde|guide|code|mode|stade|groupe|texte|compte|site|poste|acte|adulte|élève|rêve|)"
      R"(signe|disque|risque|kilo\pL*|\pL+iste|\pL+phone|mille|vote|reste|caractère|cycle|domaine)s?$)");
  return kFeminine.occurs_in(noun) && !kMasculine.occurs_in(noun);
}

std::string_view form_before(const Match&, std::string_view noun) {
  const bool is_noun = !is_among(noun, "de le ce se ne que quelle elle contre entre reste");
  return is_noun && is_feminine(noun) ? "cardinal-feminine" : "cardinal-masculine";
}

const Vocabulary& french() {
  static const Vocabulary words{
      .comma = "virgule",
      .point = "point",
      .minus = "moins",
      .to = "à",
      .of = "de",
      .currencies = Glossary("€=euro/euros|EUR=euro/euros|euros=euro/euros|$=dollar/dollars|USD=dollar/dollars|"
                             "£=livre sterling/livres sterling|CHF=franc suisse/francs suisses|¥=yen/yens"),
      .hundredths = Glossary("€=centime/centimes|EUR=centime/centimes|euros=centime/centimes|$=cent/cents|"
                             "USD=cent/cents|£=penny/pence|CHF=centime/centimes"),
      .scales = Glossary("M=million/millions|million=million/millions|millions=million/millions|Md=milliard/milliards|"
                         "Mds=milliard/milliards|milliard=milliard/milliards|milliards=milliard/milliards"),
      .units =
          Glossary("%=pour cent|°=degré/degrés|°C=degré Celsius/degrés Celsius|mm=millimètre/millimètres|"
                   "cm=centimètre/centimètres|m=mètre/mètres|km=kilomètre/kilomètres|m^2=mètre carré/mètres carrés|"
                   "km^2=kilomètre carré/kilomètres carrés|m^3=mètre cube/mètres cubes|"
                   "km/h=kilomètre par heure/kilomètres par heure|mg=milligramme/milligrammes|g=gramme/grammes|"
                   "kg=kilogramme/kilogrammes|t=tonne/tonnes|ml=millilitre/millilitres|cl=centilitre/centilitres|"
                   "l=litre/litres|L=litre/litres|s=seconde/secondes|min=minute/minutes|h=heure/heures|W=watt/watts|"
                   "kW=kilowatt/kilowatts|kWh=kilowattheure/kilowattheures|Mo=mégaoctet/mégaoctets|"
                   "Go=gigaoctet/gigaoctets"),
      .signs =
          Glossary("<=inférieur à|>=supérieur à|≤=inférieur ou égal à|<==inférieur ou égal à|≥=supérieur ou égal à|"
                   ">==supérieur ou égal à|==égale|≠=différent de|!==différent de|+=plus|−=moins|±=plus ou moins|"
                   "×=fois|÷=divisé par|^=puissance|%=pour cent|&=et|§=paragraphe|€=euros"),
      .fractions = Glossary("1/2=un demi|1/3=un tiers|2/3=deux tiers|1/4=un quart|3/4=trois quarts"),
      .months = {"janvier", "février", "mars", "avril", "mai", "juin", "juillet", "août", "septembre", "octobre",
                 "novembre", "décembre"},
      .is_plural_from_two = true,
      .form_before = form_before};
  return words;
}

std::string day(std::int64_t number) { return number == 1 ? "premier" : spell_number("fr", number); }

// The day, a separator, the month and the year.
Words date(const Match& m) {
  if (!is_date(m.integer(1), m.integer(3))) return std::nullopt;
  return join_words({day(m.integer(1)), french().months.at(m.integer(3) - 1),
                     m[4] == kNoYear ? "" : spell_number("fr", m.integer(4))});
}

// The hour and any minutes.
Words clock_time(const Match& m) {
  const std::int64_t hour = m.integer(1), minute = m.integer(2);
  return join_words({spell_number("fr", hour, "cardinal-feminine"), hour < 2 ? "heure" : "heures",
                     minute == 0 ? "" : spell_number("fr", minute, "cardinal-feminine")});
}

// The number, in either kind of numerals, its ending and any s.
Words ordinal(const Match& m) {
  const std::int64_t number = roman_value(m[1]).value_or(0) + m.integer(1);
  if (number == 0 || (number > 1 && m[2].find('r') != std::string::npos)) return std::nullopt;
  return spell_number("fr", number, m[2].ends_with("re") ? "ordinal-feminine" : "ordinal-masculine") + m[3];
}

}  // namespace

std::string read_french(std::string text, const Language& language) {
  static const Glossary titles("M.=Monsieur|MM.=Messieurs|Mme=Madame|Mlle=Mademoiselle|Dr=Docteur|Dr.=Docteur");
  static const Rules rules(
      terms(french()),
      {
          {R"(\b(?:MM?\.|Mme|Mlle|Dr\.?)(?= \p{Lu}))", [](const Match& m) { return titles.at(m[0]); }},
          {R"(\b[nN][°º] ?(?=\d))", "numéro "},
          {R"((?<![\d.,/])(\d\d?)([/.-])(\d\d?)\2(\d{4}|(?<=/)\d\d)\b)", date},
          {R"((?<![\d/]|\d )1/2(?= (\pL+)))",
           [](const Match& m) { return is_feminine(m[1]) ? "une demi" : "un demi"; }},
          {R"(\b0?1(?= <month>\b))", "premier"},
          {R"(\d ?h(?: ?\d\d)?\K ?[-–] ?(?=\d\d? ?h))", " à "},
          {R"((?<![\d.,:])([01]?\d|2[0-4])(?| ?h(?: ?([0-5]\d))?|:([0-5]\d)(?::00)?(?: ?h)?)\b(?!:\d))", clock_time},
          {R"(\b(\d{1,9}|[IVX]+)(er|ère|re|ème|eme|e)(s?)\b(?<!\bVer|\bVers|\bIre))", ordinal},
          {R"(\b(?:Louis|Henri|Charles|Napoléon|François|Philippe|Paul|Jean|[Cc]hapitre|[Tt]ome|[Aa]cte) \K[IVX]+\b)",
           [](const Match& m) {
             return roman_value(m[0]) ? Words(spell_number("fr", *roman_value(m[0]))) : std::nullopt;
           }},
          // A telephone number is read in pairs.
          {R"(\b0(\d)[ .](\d\d)[ .](\d\d)[ .](\d\d)[ .](\d\d)\b)", "0$1, $2, $3, $4, $5"},
      });
  static const Rules amounts = amount_rules(french());
  return amounts.apply(rules.apply(iso_date_rules().apply(std::move(text)), language), language);
}

}  // namespace myna::reading::inflected
