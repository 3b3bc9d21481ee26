// The simulator's own arithmetic for commissions and average prices. Synthesis derives the same
// figures from the bus with code of its own, and parity compares the two.
#pragma once

#include "simulator/orders.hpp"

namespace ackline::sim {

// What one rule charges for one fill. Negative is a rebate.
std::int64_t commission(const CommissionRule& rule, bool is_maker, std::int64_t price,
                        std::int64_t quantity);

// The rules' rates added up, as the shortest decimal text: "0", "102.5", "-2".
std::string total_basis_points(const std::vector<CommissionRule>& rules, bool is_maker);

// Weighted by quantity and rounded half away from zero; 0 with no fills.
std::int64_t average_price(const OrderStatus& status);

// `scaled / scale` as the shortest decimal text. The scale is a power of ten.
std::string decimal_text(std::int64_t scaled, std::int64_t scale);

}  // namespace ackline::sim
