#include <string>

#include "formats/excerpt.h"
#include "text/schema/pattern.h"

namespace myna::schema {
namespace {

std::string uuid(const std::string& version, const std::string& variant) {
  return R"([\da-f]{8}-[\da-f]{4}-)" + version + R"([\da-f]{3}-)" + variant + R"([\da-f]{3}-[\da-f]{12})";
}

// Eight groups, or fewer around one "::".
std::string ipv6() {
  const std::string group = R"([\da-f]{1,4})";
  std::string pattern = fmt::format("({0}(:{0}){{7}}", group);
  const auto groups = [&](int min, int max) { return fmt::format("{0}(:{0}){{{1},{2}}}", group, min - 1, max - 1); };
  for (int before = 0; before <= 7; ++before) {
    pattern += fmt::format("|{}::", before > 0 ? groups(before, before) : "");
    if (before < 7) pattern += fmt::format("({})?", groups(1, 7 - before));
  }
  return pattern + ")";
}

std::map<std::string_view, std::string> format_patterns() {
  const std::string leap_year = R"((\d\d(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00))";
  const std::string month_day = R"(((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31))";
  const std::string date = R"((?!0000)(\d{4}-)" + month_day + "|" + leap_year + "-02-29)";
  const std::string time = R"(([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,9})?(Z|[+-]([01]\d|2[0-3]):[0-5]\d))";
  const std::string clock_span = R"(T(\d+H(\d+M(\d+S)?)?|\d+M(\d+S)?|\d+S))";
  const std::string label = R"([a-zA-Z\d]+(-[a-zA-Z\d]+)*)";
  const std::string host = label + R"((\.)" + label + ")*";
  const std::string email = R"([\w+-]+(\.[\w+-]+)*@()" + label + R"(\.)+[a-zA-Z]{2,})";
  const std::string octet = R"((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d))";
  const std::string ipv4 = octet + R"((\.)" + octet + "){3}";
  const std::string path = R"(([\w.~!$&'()*+,;=:@/?-]|%[\da-fA-F]{2})*)";
  const std::string rest = "([/?]" + path + ")?(#" + path + ")?";
  const std::string uri = R"([a-z][a-z\d+.-]*://)" + host + R"((:\d{1,4})?)" + rest;
  const auto base64 = [](const std::string& digit) { return fmt::format("({0}{{4}})*({0}{{2}}==|{0}{{3}}=)?", digit); };
  return {{"date", date},
          {"time", time},
          {"date-time", date + "T" + time},
          {"duration", R"(P((\d+D|\d+M(\d+D)?|\d+Y(\d+M(\d+D)?)?)()" + clock_span + ")?|" + clock_span + R"(|\d+W))"},
          {"email", email},
          {"hostname", "(?=.{1,63}$)" + host},
          {"ipv4", ipv4},
          {"ipv6", ipv6()},
          {"ipvanyaddress", ipv4 + "|" + ipv6()},
          {"uri", uri},
          {"url", uri},
          {"uri-reference", uri + R"(|(?!//)[\w.~-]*)" + rest},
          {"uuid", uuid(R"([\da-f])", R"([\da-f])")},
          {"uuid1", uuid("1", "[89ab]")},
          {"uuid3", uuid("3", "[89ab]")},
          {"uuid4", uuid("4", "[89ab]")},
          {"uuid5", uuid("5", "[89ab]")},
          {"uuid7", uuid("7", "[89ab]")},
          {"json-pointer", "(/([^~/]|~[01])*)*"},
          {"byte", base64(R"([a-zA-Z\d+/])")},
          {"base64", base64(R"([a-zA-Z\d+/])")},
          {"base64url", base64(R"([\w-])")}};
}

}  // namespace

Language format_language(std::string_view format, Budget& budget) {
  static const std::map<std::string_view, std::string> patterns = format_patterns();
  const auto found = patterns.find(format);
  require(found != patterns.end(), "{} is not a format that can be enforced", excerpt(format));
  return pattern_language("^(" + found->second + ")$", budget);
}

}  // namespace myna::schema
