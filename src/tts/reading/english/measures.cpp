#include "tts/reading/english/english.h"

namespace myna::reading::english {
namespace {

// A name's plural is that of the words before any comma.
constexpr std::string_view kUnits =
    "nm=nanometer|μm=micrometer|mm=millimeter|cm=centimeter|m=meter|km=kilometer|in=inch|ft=foot|yd=yard|yds=yard|"
    "mi=mile|nmi=nautical mile|ha=hectare|sqft=square foot|sqm=square meter|"
    "μg=microgram|mcg=microgram|mg=milligram|g=gram|kg=kilogram|kgs=kilogram|oz=ounce|lb=pound|lbs=pound|t=ton|"
    "μL=microliter|μl=microliter|ml=milliliter|mL=milliliter|cl=centiliter|dl=deciliter|dL=deciliter|l=liter|L=liter|"
    "cc=cubic centimeter|fl oz=fluid ounce|fl. oz=fluid ounce|tsp=teaspoon|Tsp=teaspoon|tbsp=tablespoon|"
    "Tbsp=tablespoon|tbs=tablespoon|pt=point|pts=point|qt=quart|gal=gallon|doz=dozen|pkg=package|pcs=piece|"
    "ns=nanosecond|μs=microsecond|ms=millisecond|s=second|sec=second|secs=second|min=minute|mins=minute|h=hour|"
    "hr=hour|hrs=hour|wk=week|wks=week|mo=month|mos=month|yr=year|yrs=year|"
    "mph=mile, per hour|MPH=mile, per hour|kph=kilometer, per hour|kmh=kilometer, per hour|kn=knot|kt=knot|kts=knot|"
    "mpg=mile, per gallon|rpm=revolution, per minute|bpm=beat, per minute|fps=frame, per second|wpm=word, per minute|"
    "ppm=part, per million|ppb=part, per billion|dpi=dot, per inch|psi=pound, per square inch|"
    "Hz=hertz|kHz=kilohertz|MHz=megahertz|GHz=gigahertz|THz=terahertz|dB=decibel|"
    "mV=millivolt|V=volt|kV=kilovolt|mA=milliamp|mAh=milliamp hour|Ah=amp hour|Ω=ohm|kΩ=kiloohm|MΩ=megaohm|"
    "μF=microfarad|nF=nanofarad|pF=picofarad|mW=milliwatt|W=watt|kW=kilowatt|MW=megawatt|GW=gigawatt|Wh=watt hour|"
    "kWh=kilowatt hour|MWh=megawatt hour|GWh=gigawatt hour|TWh=terawatt hour|hp=horsepower|J=joule|kJ=kilojoule|"
    "MJ=megajoule|cal=calorie|kcal=kilocalorie|eV=electron volt|keV=kiloelectron volt|MeV=megaelectron volt|"
    "GeV=gigaelectron volt|kN=kilonewton|Nm=newton meter|N·m=newton meter|"
    "Pa=pascal|hPa=hectopascal|kPa=kilopascal|MPa=megapascal|"
    "atm=atmosphere|mbar=millibar|mmHg=millimeter, of mercury|inHg=inch, of mercury|mol=mole|mmol=millimole|"
    "IU=international unit|kB=kilobyte|KB=kilobyte|MB=megabyte|GB=gigabyte|TB=terabyte|PB=petabyte|KiB=kibibyte|"
    "MiB=mebibyte|GiB=gibibyte|TiB=tebibyte|kb=kilobit|Mb=megabit|Gb=gigabit|Mbit=megabit|Gbit=gigabit|"
    "kbps=kilobit, per second|Kbps=kilobit, per second|Mbps=megabit, per second|Gbps=gigabit, per second|px=pixel|"
    "Kg=kilogram|KG=kilogram|Km=kilometer|KM=kilometer|Lbs=pound|LBS=pound|RPM=revolution, per minute|Ghz=gigahertz|"
    "MP=megapixel|°=degree|º=degree|deg=degree|°C=degree, Celsius|ºC=degree, Celsius|° C=degree, Celsius|"
    "°F=degree, Fahrenheit|ºF=degree, Fahrenheit|° F=degree, Fahrenheit|°K=kelvin";

// Before these a measure is singular, as in "the 100 m sprint".
constexpr std::string_view kMeasuredThings =
    "bag battery bottle cable dash dish display dose drive file film freestyle gun jar limit monitor pan race radius "
    "relay screen sprint tablet tin tins cans lens";

const Glossary& units() {
  static const Glossary glossary(kUnits);
  return glossary;
}

// `power` is "sq", "cu", "^2" or "^3", if there is one.
std::string unit_name(const std::string& symbol, const std::string& power, bool is_plural) {
  const std::string name = units().find(symbol).value_or(symbol);
  const std::size_t comma = name.find(',');
  const std::string noun = name.substr(0, comma), rest = comma == std::string::npos ? "" : name.substr(comma + 2);
  const bool is_squared = power.starts_with("sq") || power.ends_with('2');
  const std::string said = is_plural && noun != "dozen" ? plural(noun) : noun;
  if (noun == "second" && is_squared) return said + " squared";
  return join_words({power.empty() ? "" : is_squared ? "square" : "cubic", said, rest});
}

// Whether it is a small fraction of one.
bool is_part(const std::string& number) {
  static const Pattern kFraction(R"(^(\d)/(\d\d?)$)");
  const std::optional<Match> parts = kFraction.find(number);
  return parts && parts->integer(1) < parts->integer(2);
}

// "half a cup" and "three quarters of an inch".
std::string part_of(const Match& m, const std::string& fraction, const std::string& name) {
  const bool starts_with_vowel = name.find_first_of("aeiou") == 0 || name == "hour";
  const std::string words = fraction == "1/2" ? "half" : quantity(m.language, fraction) + " of";
  return join_words({words, starts_with_vowel ? "an" : "a", name});
}

// "5 in" is a length only where no phrase can go on from it.
bool is_inch(const Match& m) {
  static const Pattern kLength(R"(^(?:\)| by \d| (?:long|wide|tall|high|thick|deep)(?:[.,;)]|$| and\b)))");
  if (m[2] == "-") return !m.after().starts_with('-');
  return !m.has(2) || m.has(3) || m.has(5) || (m[0].ends_with('.') && m.final_stop().empty()) ||
         kLength.occurs_in(m.after());
}

// A unit's full stop may end a sentence that a number follows. Within "5 ft. 10 in." it does not.
std::string stop_after(const Match& m) {
  static const Pattern kSentence(R"(^ [\d\p{Sc}])");
  const bool ends_sentence =
      m[0].ends_with('.') && kSentence.occurs_in(m.after()) && !is_among(m[4], "ft lb lbs hr hrs");
  return ends_sentence ? "." : m.final_stop();
}

// The quantity, what parts it from the unit, any "sq", the unit and any power.
Words measure(const Match& m) {
  const std::string number = m[1], symbol = m[4];
  if (symbol == "in" && !is_inch(m)) return std::nullopt;
  // These are also endings, initials or labels.
  if (symbol == "s" && !m.has(2) && (number == "0" || m.precedes("and"))) return std::nullopt;  // "1s and 0s"
  if (is_among(symbol, "J V W L t h l s") && (m.after().starts_with('-') || m[2] == "-")) return std::nullopt;
  const bool is_plain = symbol.size() == 1 && !m.has(5) && !m.precedes("long wide high tall deep away");
  if (is_plain && m.follows("figure table section seat room apartment row gate question item")) return std::nullopt;

  const bool is_attribute = m[2] == "-" || (is_attributive(m) && m.follows("a an")) || m.precedes(kMeasuredThings);
  const std::string name = unit_name(symbol, m[3] + m[5], number != "1" && !is_attribute && !is_part(number));
  if (is_part(number) && !is_attribute) return part_of(m, number, name) + stop_after(m);
  return join_words({quantity(m.language, number), name}) + stop_after(m);
}

// The number and the letter of its scale. Before a plural "5m" counts things, and is no length.
Words scaled(const Match& m) {
  static const Glossary kScales("k=thousand|K=thousand|m=million|M=million|B=billion|bn=billion|T=trillion");
  const bool is_count = counts_things(m) || m[2] == "bn" || (m[2] != "m" && m[1].find('.') != std::string::npos) ||
                        (m[2] == "k" && !is_attributive(m) && !m.follows("a"));
  if (!is_count || (m[2] == "K" && is_among(m[1], "4 8") && !m.precedes("users followers views tokens")))
    return std::nullopt;
  return join_words({quantity(m.language, m[1]), kScales.at(m[2])});
}

// Degrees, any minutes, any seconds, and the direction.
Words coordinate(const Match& m) {
  static const Glossary kDirections("N=north|S=south|E=east|W=west");
  const auto part = [&](std::size_t group, const std::string& unit) {
    return m.has(group) ? join_words({quantity(m.language, m[group]), m[group] == "1" ? unit : plural(unit)}) : "";
  };
  return join_words({part(1, "degree"), part(2, "minute"), part(3, "second"), kDirections.at(m[4])});
}

// A straight quote after a number is a unit, unless it closes a quotation.
Words feet_or_inches(const Match& m) {
  static const Pattern kOpenDouble(R"((?:^|[ (])["“][^"”]*$)"), kOpenSingle(R"((?:^|[ (])['‘])");
  const bool is_feet = m[2] == "'" || m[2] == "′";
  if (!m[2].starts_with("′") && (is_feet ? kOpenSingle : kOpenDouble).occurs_in(m.before())) return std::nullopt;
  const bool is_singular = m[1] == "1" || is_attributive(m) || m.precedes(kMeasuredThings);
  if (is_part(m[1]) && !is_singular) return part_of(m, m[1], is_feet ? "foot" : "inch");
  return join_words({quantity(m.language, m[1]), unit_name(is_feet ? "ft" : "in", "", !is_singular)});
}

}  // namespace

const Rules& measure_rules() {
  static const Rules rules(
      terms(
          {{"unit", units().pattern()},
           {"alone", R"((?<![\w.,/^]|\p{Lu}-))"},
           {"ingredient",
            "baking|beer|butter|cinnamon|cream|flour|honey|milk|oil|pepper|salt|soda|sugar|vanilla|vinegar"},
           {"inches", R"(["”]|′′|'')"},
           {"spelled", "cup|teaspoon|tablespoon|pound|ounce|inch|mile|hour|pint|quart|gallon|acre|stick|lit(?:er|re)"},
           {"period", "second|minute|hour|day|night|week|month|year|person|user|share|seat|head|barrel|token|unit"}}),
      {
          {R"(<alone>(<number>)[°º] ?(?:(<number>)['′] ?(?:(<number>)<inches> ?)?)?([NSEW])\b)", coordinate},
          {R"(<alone>(\d)['′] ?(\d\d?(?:\.\d)?)(?:<inches>|\b))", "$1 foot $2"},
          {R"(<alone>(<quantity>)(<inches>|['′])(?!\w))", feet_or_inches},
          {R"(\d \K([tT])\.?(?= <ingredient>\b))", [](const Match& m) { return m[1] == "t" ? "tsp" : "tbsp"; }},
          {R"(<alone>(<quantity>) pts?\.?(?= (?:of )?<ingredient>\b))",
           [](const Match& m) { return m[1] + (m[1] == "1" || is_part(m[1]) ? " pint" : " pints"); }},
          {R"(<alone>(<number>)([kKmMBT]|bn)\b)", scaled},
          {R"(\d degrees \K[CF]\b)", [](const Match& m) { return m[0] == "C" ? "Celsius" : "Fahrenheit"; }},
          {R"(<alone>([1-5]\d[05]|\d+\.\d|\d{2,3}(?= )) ?([CF])\b(?![-+#]|\. \p{Lu}\p{Ll}+ \p{Lu}))", "$1°$2"},
          {R"(\d \Kc\.(?= \p{Ll}))",
           [](const Match& m) { return m.before().ends_with(" 1 ") || m.before() == "1 " ? "cup" : "cups"; }},
          {R"(\d ?V\b.{0,8}?\d\K ?A\b|\d\.\d+\K ?A\b|\d\K A(?=[.,;)]|$))", " amps"},
          {R"(\d\K ?st(?= \d\d? ?lb))", " stone"},
          {R"(\d\K K(?=[.,;)]|$| (?:or|and|is|in|at)\b))", " kelvin"},
          {R"(<alone><number>\K N(?=[.,;)]|$| (?:of|force)\b))", " newtons"},
          // The unit below a slash goes first, while a number still stands before the one above.
          {R"(\d ?(?:<unit>|\pL+)(?:\^[23])?(?: per \pL+)?\K/(<unit>|<period>)(\^[23]|(?<=m)[23])?(?!\w))",
           [](const Match& m) { return " per " + unit_name(m[1], m[2], false); }},
          {R"( per \pL+\K/(<unit>|<period>)\b)", [](const Match& m) { return " per " + unit_name(m[1], "", false); }},
          {R"(<alone>(<quantity>)([ -]?)(?:(sq|cu)\.? ?)?(<unit>)(\^[23]|(?<=m)[23])?(?:(?<=\w)(?![\w'&])(?:\.(?![\w.]))?|(?<!\w)))",
           measure},
          {R"((?:illion|thousand|\^[-−]?\d+) \K(?:(sq|cu)\.? ?)?(?!in\b)(<unit>)(\^[23])?(?![\w']))",
           [](const Match& m) { return unit_name(m[2], m[1] + m[3], true); }},
          {R"(<alone>(?<!\d )([1-7]/[2348]) (<spelled>)s?\b)",
           [](const Match& m) { return m.follows("a an the") ? Words() : part_of(m, m[1], m[2]); }},
      });
  return rules;
}

const Rules& bare_unit_rules() {
  static const Rules rules(
      {{"unit", units().pattern()}},
      {{R"(\b(?:dollars?|cents?|euros?|pounds?|pence|yen|rupees?)\K ?/ ?(?:(sq)\.? ?)?(<unit>|\pL+)\b(\^[23])?)",
        [](const Match& m) { return " per " + unit_name(m[2], m[1] + m[3], false); }},
       {R"((?<=\pL)/(second|minute|hour|day|week|month|year|mile|person|user)\b(?!/))", " per $1"},
       {R"(\bper \K(?:(sq|cu)\.? ?)?(?!in\b)(<unit>)(\^[23])?(?![\w']))",
        [](const Match& m) { return unit_name(m[2], m[1] + m[3], false); }},
       {R"(\b(km|m|mg|kg|MB|GB)/(<unit>)\b)",
        [](const Match& m) { return unit_name(m[1], "", true) + " per " + unit_name(m[2], "", false); }},
       {R"((?i)\b(?:tsp|tbsp|lbs|oz)\b\.?)", [](const Match& m) -> Words {
          const std::string symbol = m[0].substr(0, m[0].find('.'));
          if (!units().find(symbol)) return std::nullopt;
          return unit_name(symbol, "", !m.follows("a an one each")) + m.final_stop();
        }}});
  return rules;
}

}  // namespace myna::reading::english
