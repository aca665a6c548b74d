"""FillDuck in other frameworks, one module each. They only convert, and are imported only when named."""
