#include "documents/parsers/encoding.h"

#include <unicode/ucnv.h>
#include <unicode/unistr.h>

#include <algorithm>

#include "core/ascii.h"
#include "core/error.h"
#include "documents/document.h"
#include "formats/excerpt.h"
#include "text/utf8.h"

namespace myna {
namespace {

// What `<meta charset="...">` or `<?xml encoding="..."?>` says, or nothing.
std::string declared_encoding(std::string_view bytes) {
  const std::string start = lower_case(bytes.substr(0, 4096));
  const std::size_t key = std::min(start.find("charset="), start.find("encoding="));
  if (key == std::string::npos) return "";
  const std::size_t first = std::min(start.find_first_not_of("=\"' ", start.find('=', key)), start.size());
  const std::string name = start.substr(first, start.find_first_of("\"'; />", first) - first);
  // Browsers read these as Windows's superset, so pages that claim them have its quotation marks.
  return name == "iso-8859-1" || name == "latin1" || name == "us-ascii" ? "windows-1252" : name;
}

}  // namespace

std::string decode_text(std::string_view bytes, const std::string& encoding) {
  require(bytes.size() <= kMaxDocumentTextBytes, "is larger than the limit of {} MiB", kMaxDocumentTextBytes >> 20);
  const auto size = static_cast<int>(bytes.size());
  UErrorCode status = U_ZERO_ERROR;
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it is given the size too.
  const char* marked = bytes.empty() ? nullptr : ucnv_detectUnicodeSignature(bytes.data(), size, nullptr, &status);
  // The marks of UTF-7 and the like are ordinary text too.
  const bool is_marked = marked != nullptr && std::string_view(marked).starts_with("UTF-") && bytes[0] != '+';
  const std::string name = is_marked ? marked : encoding.empty() ? "UTF-8" : encoding;

  // ICU would take a slash as the path of a table to open.
  const icu::LocalUConverterPointer converter(name.find('/') == std::string::npos ? ucnv_open(name.c_str(), &status)
                                                                                  : nullptr);
  if (!converter.isValid())
    throw EncodingError(fmt::format("cannot be read as {}, an unknown encoding", excerpt(name)));
  ucnv_setToUCallBack(converter.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &status);
  std::string text;
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it is given the size too.
  icu::UnicodeString(bytes.data(), size, converter.getAlias(), status).toUTF8String(text);
  if (U_FAILURE(status) || !is_utf8_text(text)) throw EncodingError(fmt::format("is not {} text", name));
  return without_bom_or_crlf(text);
}

std::string decode_markup(std::string_view bytes, const std::string& encoding) {
  // An editor that saves a page as UTF-8 leaves its declaration as it was.
  return decode_text(bytes, encoding.empty() && !is_utf8_text(bytes) ? declared_encoding(bytes) : encoding);
}

}  // namespace myna
