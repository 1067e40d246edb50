#include "core/ascii.h"
#include "tts/reading/english/english.h"

namespace myna::reading::english {
namespace {

constexpr std::string_view kCurrencies =
    "$=dollar|US$=US dollar|US $=US dollar|A$=Australian dollar|AU$=Australian dollar|C$=Canadian dollar|"
    "CA$=Canadian dollar|NZ$=New Zealand dollar|HK$=Hong Kong dollar|S$=Singapore dollar|R$=real|MX$=Mexican "
    "peso|€=euro|£=pound|¥=yen|"
    "₹=rupee|Rs=rupee|Rs.=rupee|₩=won|₽=ruble|₺=lira|₪=shekel|₱=peso|₦=naira|₴=hryvnia|฿=baht|₿=bitcoin|"
    "USD=US dollar|EUR=euro|GBP=pound|JPY=yen|CNY=yuan|RMB=yuan|INR=rupee|CHF=Swiss franc|CAD=Canadian dollar|"
    "AUD=Australian dollar|NZD=New Zealand dollar|HKD=Hong Kong dollar|SGD=Singapore dollar|SEK=Swedish krona|"
    "NOK=Norwegian krone|DKK=Danish krone|MXN=Mexican peso|BRL=real|KRW=won|ZAR=rand|BTC=bitcoin";

// In lower case.
constexpr std::string_view kScales =
    "k=thousand|m=million|mm=million|mn=million|mln=million|b=billion|bn=billion|t=trillion|tn=trillion|trn=trillion";

std::string scale_named(const std::string& written) {
  static const Glossary scales(kScales);
  return scales.find(lower_case(written)).value_or(lower_case(written));
}

// What a hundredth of it is called, if people count in those.
std::string_view hundredth_of(const std::string& unit) {
  if (unit == "pound") return "penny";
  return unit.ends_with("dollar") || unit == "euro" ? "cent" : "";
}

std::string amount(const Match& m, const std::string& unit, const std::string& number, const std::string& scale) {
  const bool is_singular = is_attributive(m) || m.after().starts_with('-');
  const auto count = [&](const std::string& written, const std::string& noun) {
    return join_words({quantity(m.language, written), written == "1" || is_singular ? noun : plural(noun)});
  };
  if (!scale.empty())
    return join_words({quantity(m.language, number), scale_named(scale), is_singular ? unit : plural(unit)});

  const std::size_t point = number.find('.');
  if (point == std::string::npos || number.size() - point != 3) return count(number, unit);
  const std::string whole = point == 0 ? "0" : number.substr(0, point);
  const std::int64_t hundredths = integer_of(number.substr(point));
  if (hundredths == 0) return count(whole, unit);
  if (hundredth_of(unit).empty()) return count(number, unit);
  const std::string small = count(std::to_string(hundredths), std::string(hundredth_of(unit)));
  return whole == "0" ? small : join_words({count(whole, unit), is_singular ? "" : "and", small});
}

}  // namespace

const Rules& money_rules() {
  static const Glossary currencies(kCurrencies);
  // The currency, the first number and its scale, the link, and the second number and its scale.
  const auto range = [](const Match& m) {
    const std::string unit = currencies.at(m[1]);
    const bool has_cents = !m.has(6) && (m[2] + m[5]).find('.') != std::string::npos;
    const std::string first =
        has_cents ? amount(m, unit, m[2], m[3]) : join_words({quantity(m.language, m[2]), scale_named(m[3])});
    return join_words({first, m[4], amount(m, unit, m[5], m[6])});
  };
  static const Rules rules(
      terms(
          {{"currency", currencies.pattern()},
           {"scale",
            R"((?:(?i:thousand|million|billion|trillion|lakh|crore|bn|mn|mln|trn|tn|mm)|(?<! )[kmbt]|(?<! )[KMBT])\b)"}}),
      {
          {R"((?<!\pL)(<currency>) ?(<number>)(?: ?(<scale>))? (to) (?:\1(?=[\d.,]+ ?<scale>)(?<!\w \w\w )|(?=[\d.,]+(?: ?<scale>|[^\d.,% ]|[.,]? |[.,]?$)))(<number>)(?: ?(<scale>))?)",
           [range](const Match& m) {
             const bool is_given = !m.has(6) && counts_things(m);  // As in "$5 to 10 people".
             return is_given || (m.follows("from") && m.has(3)) ? Words() : range(m);
           }},
          // Britain's money before 1971.
          {R"(£\d[\d,]* \d\d?\Ks\b\.?|\b\d\d?\Ks\.?(?= \d\d?d\b))",
           [](const Match& m) { return (m.before().ends_with(" 1") ? " shilling" : " shillings") + m.final_stop(); }},
          {R"(shillings? \K(\d\d?)d\b\.?)",
           [](const Match& m) { return "and " + amount(m, "penny", m[1], "") + m.final_stop(); }},
          {R"(\b(?:USD|AUD|CAD|NZD|SGD|HKD)\K ?\$(?=\d))", " "},
          {R"((?<!\pL)(<currency>) ?(<number>)(?:[ -]?(<scale>))?(?: (?:USD|dollars?|euros?)\b)?)",
           [](const Match& m) { return amount(m, currencies.at(m[1]), m[2], m[3]); }},
          {R"(<start>(<number>)(?: ?(<scale>))? ?(<currency>)(?!\w))",
           [](const Match& m) { return amount(m, currencies.at(m[3]), m[1], m[2]); }},
          {R"(<start>(<number>) ?¢)", [](const Match& m) { return amount(m, "cent", m[1], ""); }},
          {R"((?<![\w.,])(\d\d?)p\b)", [](const Match& m) { return amount(m, "penny", m[1], ""); }},
      });
  return rules;
}

}  // namespace myna::reading::english
