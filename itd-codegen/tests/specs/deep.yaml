# A chain of models that is longer than the compiler follows by default.
name: deep
hosts: { api: "https://api.example.com" }
buckets: { default: { limit: 150 } }
operations:
  chain.get: { method: GET, path: /chain, response: M1 }
models:
  M1: { fields: { next: "list<M2>" } }
  M2: { fields: { next: "map<M3>" } }
  M3: { fields: { next: "list<M4>" } }
  M4: { fields: { next: "map<M5>" } }
  M5: { fields: { next: "list<M6>" } }
  M6: { fields: { next: "map<M7>" } }
  M7: { fields: { next: "list<M8>" } }
  M8: { fields: { next: "map<M9>" } }
  M9: { fields: { next: "list<M10>" } }
  M10: { fields: { next: "map<M11>" } }
  M11: { fields: { next: "list<M12>" } }
  M12: { fields: { next: "map<M13>" } }
  M13: { fields: { next: "list<M14>" } }
  M14: { fields: { next: "map<M15>" } }
  M15: { fields: { next: "list<M16>" } }
  M16: { fields: { next: "map<M17>" } }
  M17: { fields: { next: "list<M18>" } }
  M18: { fields: { next: "map<M19>" } }
  M19: { fields: { next: "list<M20>" } }
  M20: { fields: { next: "map<M21>" } }
  M21: { fields: { next: "list<M22>" } }
  M22: { fields: { next: "map<M23>" } }
  M23: { fields: { next: "list<M24>" } }
  M24: { fields: { next: "map<M25>" } }
  M25: { fields: { next: "list<M26>" } }
  M26: { fields: { next: "map<M27>" } }
  M27: { fields: { next: "list<M28>" } }
  M28: { fields: { next: "map<M29>" } }
  M29: { fields: { next: "list<M30>" } }
  M30: { fields: { next: "map<M31>" } }
  M31: { fields: { next: "list<M32>" } }
  M32: { fields: { next: "map<M33>" } }
  M33: { fields: { next: "list<M34>" } }
  M34: { fields: { next: "map<M35>" } }
  M35: { fields: { next: "list<M36>" } }
  M36: { fields: { next: "map<M37>" } }
  M37: { fields: { next: "list<M38>" } }
  M38: { fields: { next: "map<M39>" } }
  M39: { fields: { next: "list<M40>" } }
  M40: { fields: { next: "map<M41>" } }
  M41: { fields: { next: "list<M42>" } }
  M42: { fields: { next: "map<M43>" } }
  M43: { fields: { next: "list<M44>" } }
  M44: { fields: { next: "map<M45>" } }
  M45: { fields: { id: string } }
