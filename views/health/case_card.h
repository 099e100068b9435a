/// One run that needs attention: what broke, where, since when, and what to resume from.
#pragma once

#include "model/runs/health.h"
#include "views/widgets/widgets.h"

namespace cairn {

class Commands;
class Navigation;

class CaseCard : public Card {
public:
    CaseCard(const HealthCase& shown, Navigation& navigation, Commands& commands);
};

} // namespace cairn
