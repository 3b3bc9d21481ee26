# Writes the descriptor set IN as the C++ source OUT.
file(READ ${IN} hex HEX)
string(REGEX REPLACE "(..)" "\\\\x\\1" escaped ${hex})
file(WRITE ${OUT} "#include <string_view>
namespace ackline::ep3 {
std::string_view stand_in_descriptor_set() noexcept {
  static constexpr char bytes[] = \"${escaped}\";
  return {bytes, sizeof bytes - 1};
}
}
")
