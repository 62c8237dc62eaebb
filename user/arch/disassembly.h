#pragma once

#include "user/arch/arch.h"
