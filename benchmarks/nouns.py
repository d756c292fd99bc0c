"""Nouns of COCO in seven languages, for the language benchmark. Model-written, as the lexicon is."""

LANGUAGES = ("German", "French", "Spanish", "Portuguese", "Russian", "Chinese", "Japanese")

# The lexicon has a row for each of these, so they show that it is looked up, and not how far it reaches.
EVERYDAY = """
person: Person, personne, persona, pessoa, человек, 人, 人
bicycle: Fahrrad, vélo, bicicleta, bicicleta, велосипед, 自行车, 自転車
car: Auto, voiture, coche, carro, машина, 汽车, 車
motorcycle: Motorrad, moto, motocicleta, motocicleta, мотоцикл, 摩托车, バイク
airplane: Flugzeug, avion, avión, avião, самолёт, 飞机, 飛行機
bus: Bus, bus, autobús, ônibus, автобус, 公交车, バス
train: Zug, train, tren, trem, поезд, 火车, 電車
truck: Lastwagen, camion, camión, caminhão, грузовик, 卡车, トラック
boat: Boot, bateau, barco, barco, лодка, 船, ボート
traffic light: Ampel, feu de circulation, semáforo, semáforo, светофор, 红绿灯, 信号機
bench: Sitzbank, banc, banco, banco, скамейка, 长椅, ベンチ
bird: Vogel, oiseau, pájaro, pássaro, птица, 鸟, 鳥
cat: Katze, chat, gato, gato, кошка, 猫, 猫
dog: Hund, chien, perro, cachorro, собака, 狗, 犬
horse: Pferd, cheval, caballo, cavalo, лошадь, 马, 馬
sheep: Schaf, mouton, oveja, ovelha, овца, 绵羊, 羊
cow: Kuh, vache, vaca, vaca, корова, 奶牛, 牛
elephant: Elefant, éléphant, elefante, elefante, слон, 大象, ゾウ
backpack: Rucksack, sac à dos, mochila, mochila, рюкзак, 背包, リュック
umbrella: Regenschirm, parapluie, paraguas, guarda-chuva, зонт, 雨伞, 傘
tie: Krawatte, cravate, corbata, gravata, галстук, 领带, ネクタイ
suitcase: Koffer, valise, maleta, mala, чемодан, 行李箱, スーツケース
bottle: Flasche, bouteille, botella, garrafa, бутылка, 瓶子, ボトル
cup: Tasse, tasse, taza, xícara, чашка, 杯子, カップ
fork: Gabel, fourchette, tenedor, garfo, вилка, 叉子, フォーク
knife: Messer, couteau, cuchillo, faca, нож, 刀, ナイフ
spoon: Löffel, cuillère, cuchara, colher, ложка, 勺子, スプーン
bowl: Schüssel, bol, cuenco, tigela, миска, 碗, ボウル
banana: Banane, banane, plátano, banana, банан, 香蕉, バナナ
apple: Apfel, pomme, manzana, maçã, яблоко, 苹果, リンゴ
cake: Kuchen, gâteau, pastel, bolo, торт, 蛋糕, ケーキ
chair: Stuhl, chaise, silla, cadeira, стул, 椅子, 椅子
couch: Sofa, canapé, sofá, sofá, диван, 沙发, ソファ
bed: Bett, lit, cama, cama, кровать, 床, ベッド
tv: Fernseher, télévision, televisor, televisão, телевизор, 电视, テレビ
keyboard: Tastatur, clavier, teclado, teclado, клавиатура, 键盘, キーボード
cell phone: Handy, téléphone portable, móvil, celular, мобильный телефон, 手机, 携帯電話
refrigerator: Kühlschrank, réfrigérateur, nevera, geladeira, холодильник, 冰箱, 冷蔵庫
book: Buch, livre, libro, livro, книга, 书, 本
clock: Uhr, horloge, reloj, relógio, часы, 时钟, 時計
"""
NOUNS = {noun: words.split(", ") for noun, words in (line.split(": ") for line in EVERYDAY.strip().splitlines())}
