sides: {A: advocate, B: advocate}
blind: true
